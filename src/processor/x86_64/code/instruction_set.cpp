#include "processor/instruction_set.h"

#include <elf.h>

#include <cstring>

#include "processor/x86_64/code/calls.h"
#include "processor/x86_64/code/function_starts.h"

namespace tally::processor::x86_64 {
namespace {

constexpr std::string_view jump_through_slot = "\xff\x25";

bool skip_prefix(std::string_view& code, std::string_view prefix) {
  if (!code.starts_with(prefix)) return false;
  code.remove_prefix(prefix.size());
  return true;
}

int64_t operand_at(std::string_view code, size_t offset) {
  int32_t operand = 0;
  std::memcpy(&operand, code.data() + offset, sizeof operand);
  return operand;
}

bool has_branch_into(std::string_view code, uint64_t address, uint64_t first, uint64_t end) {
  constexpr size_t jump_size = 6;
  for (size_t at = code.find('\x0f'); at < code.size() && at + jump_size <= code.size();
       at = code.find('\x0f', at + 1)) {
    if ((code[at + 1] & 0xf0) != 0x80) continue;
    const uint64_t target = address + at + jump_size + operand_at(code, at + 2);
    if (target >= first && target < end) return true;
  }
  return false;
}

StubTarget target_of_stub(std::string_view code, uint64_t address) {
  const uint64_t end = address + code.size();
  skip_prefix(code, "\xf3\x0f\x1e\xfa");  // endbr64
  skip_prefix(code, "\xf2");              // bnd
  if (code.size() < 6) return {};
  if (skip_prefix(code, jump_through_slot)) {
    return {.slot = end - code.size() + sizeof(int32_t) + operand_at(code, 0)};
  }
  // mold puts the index in r11 where other linkers push it.
  if (!skip_prefix(code, "\x68") && !skip_prefix(code, "\x41\xbb")) return {};
  return {.index = operand_at(code, 0)};
}

// The short form is a jump and a two-byte no-op.
size_t size_of_stub(std::string_view code, size_t /*offset*/) {
  const bool is_short = code.size() >= 8 && code.starts_with(jump_through_slot) &&
                        code.substr(6).starts_with("\x66\x90");
  return is_short ? 8 : 16;
}

SlotRelocation kind_of_relocation(uint32_t type) {
  if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) return SlotRelocation::by_symbol;
  return type == R_X86_64_IRELATIVE ? SlotRelocation::by_resolver : SlotRelocation::none;
}

}  // namespace

const InstructionSet instructions{.machine = Machine::x86_64,
                                  .largest_page_size = 4096,
                                  .stack_pointer = 7,
                                  .frame_size_at_entry = 8,
                                  .ends_with_call = ends_with_call,
                                  .target_of_call = target_of_call,
                                  .starts_with_signal_return = starts_with_signal_return,
                                  .has_branch_into = has_branch_into,
                                  .target_of_stub = target_of_stub,
                                  .size_of_stub = size_of_stub,
                                  .kind_of_relocation = kind_of_relocation,
                                  .guess_function_starts = guess_function_starts};

}  // namespace tally::processor::x86_64
