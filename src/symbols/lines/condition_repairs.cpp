// In a condition of several lines, compilers place a test at an operator, which may be on another
// line than the operand that is tested.

#include <algorithm>

#include "symbols/lines/repairs.h"

namespace tally {
namespace {

// The steps at each && and ||, in each inlined copy.
using StepsByOperator = std::map<std::pair<uint32_t, SourcePoint>, std::vector<Step*>>;

StepsByOperator steps_at_operators(SourcePeek& source, FunctionSteps& function) {
  StepsByOperator operators;
  for (Step& step : function.steps) {
    if (opens_with_logic(source.at(step.point))) {
      operators[{step.inlined_copy, step.point}].push_back(&step);
    }
  }
  return operators;
}

bool opens_its_line(SourcePeek& source, const SourcePoint& point) {
  return source.at(point).data() == source.code(point.file, point.line).data();
}

bool closes_its_line(SourcePeek& source, const SourcePoint& point) {
  const std::string_view line = source.code(point.file, point.line);
  return source.at(point).data() + 2 == line.data() + line.size();
}

// The steps at one operator test its right operand. At the outermost operator they may begin with
// the test of the whole condition's first operand, and end with the making of a 0 or 1.
void share_out_tests(const std::vector<Step*>& steps, uint32_t first_line, uint32_t right_line) {
  std::vector<const Step*> branches;
  std::ranges::copy_if(steps, std::back_inserter(branches), [](const Step* step) {
    return step->flow == Step::Flow::branch && step->kind != Step::Kind::second_branch;
  });
  if (branches.empty()) return;
  for (Step* step : steps) {
    const bool tests_first_operand = branches.size() > 1 && step <= branches.front();
    const bool makes_result = step > branches.back();
    step->point = {step->point.file, tests_first_operand || makes_result ? first_line : right_line};
  }
}

//   x = c ? a
//         : b;    GCC tests c at this colon
bool is_colon_of_choice_above(SourcePeek& source, const SourcePoint& point) {
  if (!source.at(point).starts_with(':')) return false;
  const std::string_view before = source.at({point.file, point.line, 1}).substr(0, point.column);
  const uint32_t above = source.previous_line(point.file, point.line);
  return before.find('?') == std::string_view::npos &&
         source.code(point.file, above).find('?') != std::string_view::npos;
}

}  // namespace

//   if (a ||      GCC tests b at this operator,
//       b ||      and c at this one,
//       c)        so this line seems to have no code
void move_gcc_tests_to_operands(SourcePeek& source, FunctionSteps& function) {
  for (Step& step : function.steps) {
    if (is_colon_of_choice_above(source, step.point)) step.point = {};
  }
  for (const auto& [key, steps] : steps_at_operators(source, function)) {
    const SourcePoint& point = key.second;
    const uint32_t first_line = source.first_line_of_condition(point.file, point.line);
    if (closes_its_line(source, point)) {
      share_out_tests(steps, first_line, source.next_line(point.file, point.line));
    } else if (opens_its_line(source, point)) {
      share_out_tests(steps, first_line, point.line);
    }
  }
}

//   if (a
//       && b)     clang tests a at this operator
void forget_clang_tests_at_operators(SourcePeek& source, FunctionSteps& function) {
  for (const auto& [key, steps] : steps_at_operators(source, function)) {
    if (!opens_its_line(source, key.second)) continue;
    for (Step* step : steps) step->point = {};
  }
}

}  // namespace tally
