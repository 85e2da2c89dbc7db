// A compiler splits a coroutine. The function that has its name sets up the frame, and counts the
// opening line. Another holds the body, and starts by jumping to where the body was suspended. That
// jump continues a line, and must not count as beginning it.

#include <algorithm>
#include <span>

#include "symbols/lines/repairs.h"

namespace tally {
namespace {

bool calls(const Step& step, std::string_view mangled_name) {
  return step.callee.find(mangled_name) != std::string_view::npos;
}

// The code that chooses, suspends and frees is at the first two points of the function: its name,
// and its opening brace with clang or its closing one with GCC.
void repair_resumed_body(FunctionSteps& function) {
  std::vector<Step>& steps = function.steps;
  const SourcePoint first = steps.front().point;
  const auto other = std::ranges::find_if(steps, [&](const Step& step) {
    return step.point.line != 0 && step.point != first && step.inlined_copy == 0;
  });
  const SourcePoint second = other != steps.end() ? other->point : first;
  const uint32_t opening_line = std::min(first.line, second.line);
  for (Step& step : std::span(steps).subspan(1)) {
    const bool opens = step.point.file == first.file &&
                       (step.point.line == first.line || step.point.line == opening_line);
    if (opens || step.point == second) step.point = {};
  }
  std::erase_if(function.marks, [&](const LineMark& mark) {
    return mark.point.file == first.file &&
           (mark.point.line == first.line || mark.point.line == second.line);
  });
  const auto body = std::find_if(steps.begin() + 1, steps.end(), [](const Step& step) {
    return step.point.line != 0 && step.inlined_copy == 0;
  });
  function.body = static_cast<uint32_t>(body - steps.begin());
}

// GCC gives the promise's return_void the position of the first `co_return;`, wherever it is
// called.
void forget_repeated_returns(std::vector<Step>& steps) {
  const auto first =
      std::ranges::find_if(steps, [](const Step& step) { return calls(step, "11return_voidE"); });
  if (first == steps.end()) return;
  const SourcePoint point = first->point;
  for (Step& step : std::span(first + 1, steps.end())) {
    if (step.point == point) step.point = {};
  }
}

}  // namespace

void repair_coroutine(FunctionSteps& function) {
  std::vector<Step>& steps = function.steps;
  if (is_resumed_body(function.symbol)) {
    if (function.symbol.ends_with(".actor")) forget_repeated_returns(steps);
    return repair_resumed_body(function);
  }
  // What sets up the frame borrows lines of the body. With clang the body follows, up to its first
  // suspension. GCC only calls it, and then returns at a closing brace that was not yet reached.
  constexpr std::string_view initial_suspend = "15initial_suspendE";
  const auto start = std::ranges::find_if(steps, [&](const Step& step) {
    return is_resumed_body(step.callee) || calls(step, initial_suspend);
  });
  if (start == steps.end() || function.symbol.find(initial_suspend) != std::string_view::npos)
    return;
  const uint32_t opening_line = steps.front().point.line;
  for (Step& step :
       std::span(steps.begin(), is_resumed_body(start->callee) ? steps.end() : start)) {
    if (step.inlined_copy == 0 && step.point.line > opening_line) step.point = {};
  }
}

}  // namespace tally
