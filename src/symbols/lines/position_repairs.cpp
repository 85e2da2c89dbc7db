#include "symbols/lines/position_repairs.h"

#include <algorithm>
#include <utility>

#include "symbols/lines/repairs.h"

namespace tally {
namespace {

void repair_by_source(SourcePeek& source, FunctionSteps& function, bool is_from_clang) {
  if (source.is_fortran(function.steps.front().point.file)) {
    move_choices_to_select(source, function);
  } else if (is_from_clang) {
    forget_clang_tests_at_operators(source, function);
    mark_handlers(source, function);
  } else {
    move_gcc_tests_to_operands(source, function);
    mark_handlers(source, function);
    mark_final_breaks(source, function);
  }
}

void turn_marks_into_steps(FunctionSteps& function) {
  std::vector<LineMark> marks = std::exchange(function.marks, {});
  std::erase_if(marks, [](const LineMark& mark) { return mark.step == 0; });
  if (marks.empty()) return;
  std::ranges::stable_sort(
      marks, {}, [](const LineMark& mark) { return std::pair(mark.step, !mark.is_before_labels); });
  std::vector<Step>& steps = function.steps;
  const std::vector<Step> old_steps = std::exchange(steps, {});
  std::vector<uint32_t> labelled_steps;  // where the labels of each old step are now
  std::vector<uint32_t> moved_steps;
  auto mark = marks.begin();
  for (uint32_t i = 0; i < old_steps.size(); ++i) {
    auto labelled = static_cast<uint32_t>(steps.size());
    for (; mark != marks.end() && mark->step == i; ++mark) {
      steps.push_back(
          {.point = mark->point,
           .inlined_copy = mark->inlined_copy,
           .instruction = old_steps[i].instruction,
           .kind = mark->is_before_labels ? Step::Kind::mark_before_labels : Step::Kind::mark});
      if (mark->is_before_labels) ++labelled;
    }
    labelled_steps.push_back(labelled);
    moved_steps.push_back(static_cast<uint32_t>(steps.size()));
    steps.push_back(old_steps[i]);
    std::swap(steps[labelled].arrival, steps.back().arrival);
  }
  if (function.body < labelled_steps.size()) function.body = labelled_steps[function.body];
  for (Step& step : steps) {
    if (step.target != Step::elsewhere) step.target = labelled_steps[step.target];
  }
  for (const auto& [from, to] : std::exchange(function.table_jumps, {})) {
    function.table_jumps.emplace(moved_steps[from], labelled_steps[to]);
  }
}

}  // namespace

void repair_positions(std::span<FunctionSteps> functions,
                      const std::map<uint32_t, std::string>& files, bool is_from_clang) {
  SourcePeek source(files);
  for (FunctionSteps& function : functions) {
    if (function.steps.empty()) continue;
    const bool needs_source = !source.is_rust(function.steps.front().point.file);
    function.lacks_source = needs_source && !source.fits(function.steps);
    const bool has_source = needs_source && !function.lacks_source;
    repair_coroutine(function);
    if (has_source) repair_by_source(source, function, is_from_clang);
    if (!is_from_clang) {
      forget_code_after_jumps(function);
      forget_unguarded_lines(function);
    }
    if (has_source) mark_endless_loops(source, function);
    turn_marks_into_steps(function);
  }
}

bool may_need_repair(const Step& step) {
  return (step.flow != Step::Flow::next && step.flow != Step::Flow::call &&
          step.flow != Step::Flow::ret) ||
         step.callee == "__cxa_begin_catch";
}

}  // namespace tally
