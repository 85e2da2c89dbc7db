#include "toolchain/assembler/mnemonics.h"

#include <algorithm>
#include <initializer_list>

namespace tally {
namespace {

using FlagUse = InstructionText::Flags;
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
  if (is_register || operands.find_first_of("*[") != std::string_view::npos) return {};
  return take_symbol(operands);
}

Step::Kind kind_of(std::string_view word) {
  if (word == "nop") return Step::Kind::nop;
  if (word == "jp") return Step::Kind::parity_branch;
  const bool compares =
      is_any(word, {"cmp", "test"}) || word.find("comi") != std::string_view::npos;
  return compares ? Step::Kind::comparison : Step::Kind::other;
}

bool sets_up_frame(const Statement& instruction) {
  const auto& [word, operands] = instruction;
  return word == "endbr64" || (word == "pushq" && operands == "%rbp") ||
         (word == "movq" && operands == "%rsp, %rbp");
}

}  // namespace

Mnemonic classify(Statement instruction) {
  if (instruction.word.starts_with("mov") || instruction.word.starts_with("lea")) {
    return {.is_frame_setup = sets_up_frame(instruction)};
  }
  while (!instruction.operands.empty() &&
         is_any(instruction.word, {"notrack", "bnd", "rep", "lock", "cs", "data16", "rex64"})) {
    instruction = Statement::of(instruction.operands);
  }
  const auto& [word, operands] = instruction;
  if (is_any(word, {"ret"})) return {Step::Flow::ret, FlagUse::overwritten};
  if (is_any(word, {"call"})) {
    return {Step::Flow::call, FlagUse::overwritten, false, direct_target(operands)};
  }
  if (is_any(word, {"jmp"})) {
    const std::string_view target = direct_target(operands);
    if (target.empty()) return {Step::Flow::indirect_jump, FlagUse::overwritten};
    return {.flow = Step::Flow::jump, .target = target};
  }
  if (word.starts_with('j') || word == "xbegin") {
    return {Step::Flow::branch, FlagUse::read, false, direct_target(operands), kind_of(word)};
  }
  // What follows a trap may never run, as with a call.
  if (is_any(word, {"ud2", "int3", "div", "idiv"})) return {Step::Flow::call};
  return {
      .flags = flag_use(word), .is_frame_setup = sets_up_frame(instruction), .kind = kind_of(word)};
}

}  // namespace tally
