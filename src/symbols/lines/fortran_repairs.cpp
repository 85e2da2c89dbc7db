// gfortran places the code that chooses a case of a SELECT at the construct's last statement.

#include <algorithm>
#include <cctype>
#include <span>
#include <string>

#include "symbols/lines/repairs.h"

namespace tally {
namespace {

struct Selection {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t end_line = 0;
  uint32_t last_case_line = 0;
  uint32_t cases = 0;
  bool ends_with_block = false;

  bool holds(const Step& step) const {
    return step.point.file == file && line < step.point.line && step.point.line <= end_line;
  }
};

// The keywords, in lower case and without blanks, a label or a construct's name.
std::string fortran_keywords(std::string_view line) {
  std::string text;
  for (const char c : line.substr(0, line.find_first_of("(!="))) {
    if (c == ':') text.clear();
    if (std::isalpha(static_cast<unsigned char>(c)) != 0)
      text += static_cast<char>(std::tolower(c));
  }
  return text;
}

std::vector<Selection> find_selections(SourcePeek& source, SourcePoint start, uint32_t last_line) {
  std::vector<Selection> open;
  std::vector<Selection> closed;
  std::string previous;
  for (uint32_t line = start.line; line <= last_line && line != 0; ++line) {
    const std::string text = fortran_keywords(source.code(start.file, line));
    if (text == "selectcase" || text == "selecttype" || text == "selectrank") {
      open.push_back({start.file, line});
    } else if (!open.empty() && (text == "case" || text == "casedefault")) {
      open.back().last_case_line = line;
      ++open.back().cases;
    } else if (!open.empty() && text.starts_with("endselect")) {
      open.back().end_line = line;
      open.back().ends_with_block = previous.starts_with("end");
      if (open.back().cases > 0) closed.push_back(open.back());
      open.pop_back();
    }
    if (!text.empty()) previous = text;
  }
  return closed;
}

bool is_branch(const Step& step) { return step.flow == Step::Flow::branch; }

// A choice with no position of its own shares that of the code before it, and ends at `body`.
size_t start_of_unplaced_choice(const std::vector<Step>& steps, size_t body,
                                const Selection& selection) {
  size_t start = body;
  size_t last = body - 1;
  while (last > 0 && steps[last].flow == Step::Flow::jump) --last;
  for (size_t i = last; i > 0 && steps[i].point == steps[last].point; --i) {
    if (!is_branch(steps[i])) continue;
    const bool enters_case =
        steps[i].target < steps.size() && selection.holds(steps[steps[i].target]);
    if (start == body || enters_case) start = i;
  }
  // After a jump, what leads up to the first branch is no part of the statement before.
  size_t lead = start;
  while (lead > 0 && steps[lead - 1].flow == Step::Flow::next) --lead;
  return lead > 0 && !steps[lead - 1].falls_through() && steps[lead].point == steps[start].point
             ? lead
             : start;
}

// The choice comes just before the code of the cases. Its position is that of the last statement.
std::span<Step> choice_of(std::vector<Step>& steps, const Selection& selection) {
  const auto first = std::ranges::find_if(steps, [&](const Step& s) { return selection.holds(s); });
  if (first == steps.end() || first == steps.begin()) return {};
  const auto end =
      std::find_if(first, steps.end(), [&](const Step& s) { return s.point != first->point; });
  const bool is_out_of_order =
      end != steps.end() && selection.holds(*end) && end->point.line <= first->point.line;
  const bool is_in_last_case = first->point.line > selection.last_case_line;
  if (is_in_last_case && (selection.cases > 1 || is_out_of_order)) return {first, end};
  if (is_in_last_case && !selection.ends_with_block) {
    const auto branch = std::find_if(first, end, is_branch);
    return {first, branch == end ? first : branch + 1};
  }
  const size_t start = start_of_unplaced_choice(steps, first - steps.begin(), selection);
  return {steps.begin() + static_cast<ptrdiff_t>(start), first};
}

}  // namespace

void move_choices_to_select(SourcePeek& source, FunctionSteps& function) {
  std::vector<Step>& steps = function.steps;
  const SourcePoint start = steps.front().point;
  uint32_t last_line = start.line;
  for (const Step& step : steps) {
    if (step.point.file == start.file) last_line = std::max(last_line, step.point.line);
  }
  std::vector<Selection> selections = find_selections(source, start, last_line);
  std::ranges::sort(selections, {}, &Selection::line);
  for (const Selection& selection : selections) {
    for (Step& step : choice_of(steps, selection)) step.point = {selection.file, selection.line, 0};
  }
}

}  // namespace tally
