// x15 is the base register, and a counter passes through x14. Unlike x16 and x17, neither is
// touched by the linker's veneers. None of the added code uses the flags.

#include "processor/assembly.h"

#include <algorithm>
#include <initializer_list>

namespace tally::processor {
namespace {

bool is_any(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool is_bit_branch(std::string_view word) { return word == "tbz" || word == "tbnz"; }

// GCC writes "beq" where clang writes "b.eq".
bool is_branch(std::string_view word) {
  if (word.starts_with("b.") || word == "cbz" || word == "cbnz" || is_bit_branch(word)) return true;
  return word.starts_with('b') &&
         is_any(word.substr(1), {"eq", "ne", "cs", "hs", "cc", "lo", "mi", "pl", "vs", "vc", "hi",
                                 "ls", "ge", "lt", "gt", "le"});
}

std::string_view last_operand(std::string_view operands) {
  operands.remove_prefix(operands.rfind(',') + 1);
  return operands.substr(std::min(operands.find_first_not_of(" \t"), operands.size()));
}

// bti, or the signing of the return address, which stands for it. They may be written as hints.
bool is_landing(std::string_view word, std::string_view operands) {
  if (word != "hint") return is_any(word, {"bti", "paciasp", "pacibsp"});
  if (operands.starts_with('#')) operands.remove_prefix(1);
  return is_any(operands.substr(0, 2), {"25", "27", "34", "36", "38"});
}

bool sets_up_frame(std::string_view word, std::string_view operands) {
  return (word == "stp" && operands.starts_with("x29, x30, [sp")) ||
         (word == "sub" && operands.starts_with("sp, sp, #")) ||
         (is_any(word, {"mov", "add"}) && operands.starts_with("x29, sp"));
}

// Clang compares by a subtraction.
Work work_named(std::string_view word) {
  if (word == "nop") return Work::nop;
  const bool compares = is_any(word, {"cmp", "cmn", "tst", "subs", "ands", "fcmp", "fcmpe"});
  return compares ? Work::comparison : Work::computation;
}

const std::string load_distance =
    "adrp x14,__tally_lines_slot\nldr x14,[x14,#:lo12:__tally_lines_slot]\n"
    "mrs x15,tpidr_el0\nldr x15,[x15,x14]\n";
const std::string add_array =
    "adrp x14,.Ltally_counters\nadd x15,x15,x14\nadd x15,x15,#:lo12:.Ltally_counters\n";
// The distance is 0 until the thread first enters a counted function, which may not save x30.
const std::string attach_new_thread =
    "cbnz x15,.+16\nmov x14,x30\nbl __tally_lines_attach\nmov x30,x14\n";

// A load reaches only 32 kB beyond its base.
std::string increment_at(uint64_t offset) {
  constexpr uint64_t reach = 32768;
  constexpr uint64_t longest_step = 0xff8000;
  std::string there;
  std::string back;
  while (offset >= reach) {
    const uint64_t step = std::min(offset / reach * reach, longest_step);
    there += "add x15,x15,#" + std::to_string(step) + "\n";
    back += "sub x15,x15,#" + std::to_string(step) + "\n";
    offset -= step;
  }
  const std::string counter = "[x15,#" + std::to_string(offset) + "]\n";
  return there + "ldr x14," + counter + "add x14,x14,#1\nstr x14," + counter + back;
}

}  // namespace

Mnemonic classify_instruction(std::string_view word, std::string_view operands) {
  // Saying that all overwrite the flags spares the search for a reader of them.
  constexpr FlagUse flags = FlagUse::overwritten;
  if (word.starts_with("ret")) return {Flow::ret, flags};
  if (word == "bl") return {Flow::call, flags, operands};
  if (word.starts_with("blr") || word == "brk" || word == "udf") return {Flow::call, flags};
  if (word == "b") return {Flow::jump, flags, operands};
  if (word == "br" || word.starts_with("bra")) return {Flow::indirect_jump, flags};
  if (is_branch(word)) return {Flow::branch, flags, last_operand(operands)};
  const std::string_view label = word == "adr" ? last_operand(operands) : "";
  return {.flags = flags,
          .work = work_named(word),
          .is_frame_setup = is_landing(word, operands) || sets_up_frame(word, operands),
          .must_follow_label = is_landing(word, operands),
          .names_origin_of_table = label.starts_with(".Lrtx") || label.starts_with(".Ltmp")};
}

bool changes_syntax(std::string_view /*directive*/) { return false; }
std::string in_changed_syntax(const std::string& code) { return code; }

bool names_base_register(std::string_view operands) {
  return std::ranges::any_of(
      std::initializer_list<const char*>{"x14", "w14", "x15", "w15"},
      [&](const char* name) { return operands.find(name) != operands.npos; });
}

std::string load_counter_base() { return load_distance + add_array; }

std::string increment_counter(const CounterCode& counter) {
  std::string code;
  if (counter.precedes_threads) {
    code = "mov x15,#0\n" + add_array;
  } else if (counter.keeps_base_register || counter.loads_base) {
    code = load_distance + (counter.may_be_threads_first ? attach_new_thread : "") + add_array;
  }
  code += increment_at(counter.number * sizeof(uint64_t));
  if (!counter.keeps_base_register) return code;
  return "stp x14,x15,[sp,#-16]!\n" + code + "ldp x14,x15,[sp],#16\n";
}

// tbz reaches 32 kB and the others 1 MB. Inline assembly is of unknown length, hence the margin.
std::optional<std::string> lengthened_branch(std::string_view word, std::string_view operands,
                                             size_t instructions, size_t counters) {
  constexpr size_t longest_counter = 20;
  const size_t reach = is_bit_branch(word) ? 1 << 13 : 1 << 18;
  if (instructions + longest_counter * counters < reach / 2) return std::nullopt;
  const std::string_view target = last_operand(operands);
  operands.remove_suffix(target.size());
  return std::string(word).append(" ").append(operands).append(".+8\nb .+8\nb ").append(target);
}

}  // namespace tally::processor
