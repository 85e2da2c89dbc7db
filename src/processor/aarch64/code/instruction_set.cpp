#include "processor/instruction_set.h"

#include <elf.h>

#include <algorithm>

#include "processor/aarch64/code/words.h"

namespace tally::processor::aarch64 {
namespace {

bool has_branch_into(std::string_view code, uint64_t address, uint64_t first, uint64_t end) {
  for (size_t at = 0; at < code.size(); at += instruction_size) {
    const auto target = target_of_branch(word_at(code, at), address + at);
    if (target && *target >= first && *target < end) return true;
  }
  return false;
}

// It starts `adrp x16, PAGE; ldr x17, [x16, OFFSET]`, perhaps after a landing.
StubTarget target_of_stub(std::string_view code, uint64_t address) {
  const size_t start = is_call_landing(word_at(code, 0)) ? instruction_size : 0;
  const uint32_t page = word_at(code, start);
  const uint32_t load = word_at(code, start + instruction_size);
  if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) return {};
  const uint64_t pages = 4 * signed_bits(page, 5, 19) + bits(page, 29, 2);
  return {.slot = (((address + start) >> 12) + pages) * 4096 + uint64_t{8} * bits(load, 10, 12)};
}

// Each ends with its jump and any padding.
size_t size_of_stub(std::string_view section, size_t offset) {
  size_t end = offset;
  while (end < section.size() && !is_indirect_jump(word_at(section, end))) end += instruction_size;
  do {
    end += instruction_size;
  } while (word_at(section, end) == no_operation);
  return end - offset;
}

SlotRelocation kind_of_relocation(uint32_t type) {
  if (type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT) return SlotRelocation::by_symbol;
  return type == R_AARCH64_IRELATIVE ? SlotRelocation::by_resolver : SlotRelocation::none;
}

// `stp x29, x30, [sp, -N]!`, or a landing, which only a function's start has.
bool opens_function(uint32_t word) {
  return is_call_landing(word) || (word & 0xffe07fff) == 0xa9a07bfd;
}

// A function starts where a call goes, and at a prologue that nothing falls or jumps into.
std::vector<uint64_t> guess_function_starts(const std::vector<CodeStretch>& stretches) {
  std::vector<uint64_t> called;
  std::vector<uint64_t> jumped_to;
  std::vector<uint64_t> prologues;
  std::vector<uint64_t> may_be_called;
  for (const auto& [start, code] : stretches) {
    bool has_left = true;
    bool has_called = false;  // which need not return
    for (size_t at = -start % instruction_size; at < code.size(); at += instruction_size) {
      const uint32_t word = word_at(code, at);
      if (word == no_operation || word == 0) continue;
      if (has_left || has_called) may_be_called.push_back(start + at);
      if (has_left && opens_function(word)) prologues.push_back(start + at);
      if (const auto target = target_of(word, start + at)) {
        (is_direct_call(word) ? called : jumped_to).push_back(*target);
      }
      has_left = is_return(word) || is_direct_jump(word) || is_indirect_jump(word) || is_trap(word);
      has_called = is_call(word);
    }
  }
  std::ranges::sort(called);
  std::ranges::sort(jumped_to);
  std::erase_if(may_be_called, [&](uint64_t address) {
    return !std::ranges::binary_search(called, address) &&
           (!std::ranges::binary_search(prologues, address) ||
            std::ranges::binary_search(jumped_to, address));
  });
  return may_be_called;
}

}  // namespace

const InstructionSet instructions{.machine = Machine::aarch64,
                                  .largest_page_size = 65536,
                                  .stack_pointer = 31,
                                  .frame_size_at_entry = 0,
                                  .ends_with_call = ends_with_call,
                                  .target_of_call = target_of_call,
                                  .starts_with_signal_return = starts_with_signal_return,
                                  .has_branch_into = has_branch_into,
                                  .target_of_stub = target_of_stub,
                                  .size_of_stub = size_of_stub,
                                  .kind_of_relocation = kind_of_relocation,
                                  .guess_function_starts = guess_function_starts};

}  // namespace tally::processor::aarch64
