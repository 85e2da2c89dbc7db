#include "processor/assembly.h"

#include <algorithm>
#include <initializer_list>

namespace tally::processor {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view word, Words stems) {
  return std::ranges::any_of(stems, [&](std::string_view stem) { return word.starts_with(stem); });
}

// Whether `word` is one of the stems, with or without a size suffix.
bool is_any(std::string_view word, Words stems) {
  const bool may_have_suffix = std::string_view("bwlq").find(word.back()) != std::string_view::npos;
  return std::ranges::any_of(stems, [&](std::string_view stem) {
    return word == stem || (may_have_suffix && word.substr(0, word.size() - 1) == stem);
  });
}

FlagUse flag_use(std::string_view word) {
  if (is_any(word, {"cmp", "test", "add", "sub", "and", "or", "xor", "neg", "imul"}) ||
      starts_with_any(word, {"ucomis", "comis", "vucomis", "vcomis", "fucomi", "fcomi"})) {
    return FlagUse::overwritten;
  }
  const bool reads = starts_with_any(word, {"set", "cmov", "adc", "adox", "sbb", "rcl", "rcr",
                                            "pushf", "lahf", "fcmov", "cmc", "loop"});
  return reads ? FlagUse::read : FlagUse::untouched;
}

// Empty for an indirect one.
std::string_view direct_target(std::string_view operands) {
  const bool is_register = operands.size() <= 3 && operands.starts_with('r');
  return is_register || operands.find_first_of("*[") != std::string_view::npos ? "" : operands;
}

Work work_named(std::string_view word) {
  if (word == "nop") return Work::nop;
  if (word == "jp") return Work::second_branch;
  const bool compares =
      is_any(word, {"cmp", "test"}) || word.find("comi") != std::string_view::npos;
  return compares ? Work::comparison : Work::computation;
}

const std::string load_distance = "movq __tally_lines_slot(%rip),%r11\nmovq %fs:(%r11),%r11\n";
const std::string add_array = "addq .Ltally_array(%rip),%r11\n";

// The distance is 0 until the thread first enters a counted function.
std::string attach_new_thread(size_t counter) {
  const std::string is_new = ".Ltally_new" + std::to_string(counter);
  const std::string is_known = ".Ltally_known" + std::to_string(counter);
  return "testq %r11,%r11\njz " + is_new + "\n" + is_known + ":\n.subsection 1\n" + is_new +
         ": call __tally_lines_attach\njmp " + is_known + "\n.subsection 0\n";
}

}  // namespace

Mnemonic classify_instruction(std::string_view word, std::string_view operands) {
  if (word.starts_with("mov") || word.starts_with("lea")) {
    return {.is_frame_setup = word == "movq" && operands == "%rsp, %rbp"};
  }
  while (!operands.empty() &&
         is_any(word, {"notrack", "bnd", "rep", "lock", "cs", "data16", "rex64"})) {
    word = operands.substr(0, operands.find_first_of(" \t"));
    operands.remove_prefix(
        std::min(operands.find_first_not_of(" \t", word.size()), operands.size()));
  }
  if (is_any(word, {"ret"})) return {Flow::ret, FlagUse::overwritten};
  if (is_any(word, {"call"})) return {Flow::call, FlagUse::overwritten, direct_target(operands)};
  if (is_any(word, {"jmp"})) {
    if (direct_target(operands).empty()) return {Flow::indirect_jump, FlagUse::overwritten};
    return {.flow = Flow::jump, .target = operands};
  }
  if (word.starts_with('j') || word == "xbegin") {
    return {Flow::branch, FlagUse::read, direct_target(operands), work_named(word)};
  }
  if (is_any(word, {"ud2", "int3", "div", "idiv"})) return {Flow::call};  // they may trap
  return {.flags = flag_use(word),
          .work = work_named(word),
          .is_frame_setup = word == "endbr64" || (word == "pushq" && operands == "%rbp"),
          .must_follow_label = word == "endbr64"};
}

bool changes_syntax(std::string_view directive) { return directive == ".intel_syntax"; }

std::string in_changed_syntax(const std::string& code) {
  return ".att_syntax\n" + code + ".intel_syntax noprefix\n";
}

bool names_base_register(std::string_view operands) {
  return operands.find("r11") != std::string_view::npos;
}

std::string load_counter_base() { return load_distance + add_array; }

std::string increment_counter(const CounterCode& counter) {
  const std::string offset = std::to_string(counter.number * sizeof(uint64_t));
  const bool borrows = counter.keeps_base_register || counter.keeps_flags;
  std::string code;
  if (borrows) code += "leaq -128(%rsp),%rsp\npushq %r11\n";  // past the red zone
  if (counter.keeps_flags) code += "pushfq\n";
  if (counter.precedes_threads) {
    code += "lock incq .Ltally_counters+" + offset + "(%rip)\n";
  } else {
    if (borrows || counter.loads_base) {
      code += load_distance;
      if (counter.may_be_threads_first) code += attach_new_thread(counter.number);
      code += add_array;
    }
    code += "incq " + offset + "(%r11)\n";
  }
  if (counter.keeps_flags) code += "popfq\n";
  if (borrows) code += "popq %r11\nleaq 128(%rsp),%rsp\n";
  return code;
}

// The assembler does that by itself.
std::optional<std::string> lengthened_branch(std::string_view /*word*/,
                                             std::string_view /*operands*/, size_t /*instructions*/,
                                             size_t /*counters*/) {
  return std::nullopt;
}

}  // namespace tally::processor
