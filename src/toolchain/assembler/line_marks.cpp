#include "toolchain/assembler/line_marks.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tally {

void turn_marks_into_steps(FunctionSteps& function, FunctionText& text) {
  std::vector<Step>& steps = function.steps;
  std::erase_if(text.marks, [&](const LineMark& mark) {
    return mark.step == 0 || text.instructions[mark.step].is_marker;
  });
  if (text.marks.empty()) return;
  std::ranges::stable_sort(text.marks, {}, [](const LineMark& mark) {
    return std::pair(mark.step, !mark.is_before_labels);
  });
  const std::vector<Step> old_steps = std::exchange(steps, {});
  const std::vector<InstructionText> old_instructions = std::exchange(text.instructions, {});
  std::vector<uint32_t> labelled_steps;  // where the labels of each old step are now
  std::vector<uint32_t> moved_steps;
  auto mark = text.marks.begin();
  for (uint32_t i = 0; i < old_steps.size(); ++i) {
    size_t labelled = steps.size();
    for (; mark != text.marks.end() && mark->step == i; ++mark) {
      steps.push_back({mark->point, mark->inlined_copy});
      text.instructions.push_back({mark->is_before_labels
                                       ? std::strchr(old_instructions[i - 1].start, '\n') + 1
                                       : old_instructions[i].start});
      if (mark->is_before_labels) ++labelled;
    }
    moved_steps.push_back(static_cast<uint32_t>(steps.size()));
    steps.push_back(old_steps[i]);
    text.instructions.push_back(old_instructions[i]);
    std::swap(text.instructions[labelled].is_table_target,
              text.instructions.back().is_table_target);
    std::swap(steps[labelled].is_cut_off, steps.back().is_cut_off);
    std::swap(text.instructions[labelled].is_entered_from_afar,
              text.instructions.back().is_entered_from_afar);
    labelled_steps.push_back(static_cast<uint32_t>(labelled));
  }
  for (Step& step : steps) {
    if (step.target != Step::elsewhere) step.target = labelled_steps[step.target];
  }
  for (const auto& [from, to] : std::exchange(function.table_jumps, {})) {
    function.table_jumps.emplace(moved_steps[from], labelled_steps[to]);
  }
}

}  // namespace tally
