#include "symbols/lines/line_marks.h"

#include <algorithm>
#include <utility>

namespace tally {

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
  for (Step& step : steps) {
    if (step.target != Step::elsewhere) step.target = labelled_steps[step.target];
  }
  for (const auto& [from, to] : std::exchange(function.table_jumps, {})) {
    function.table_jumps.emplace(moved_steps[from], labelled_steps[to]);
  }
}

}  // namespace tally
