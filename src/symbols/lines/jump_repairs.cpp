// A statement that only leads elsewhere may get no instruction, or one that runs at other times.

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "symbols/lines/repairs.h"

namespace tally {
namespace {

using Flow = Step::Flow;

// The line of the `catch` whose handler starts at `point`, or 0.
uint32_t catch_line_before(SourcePeek& source, const SourcePoint& point) {
  const auto opens_handler = [&](uint32_t line) {
    std::string_view code = source.code(point.file, line);
    if (code.starts_with('}')) code = trim(code.substr(1));
    return code.starts_with("catch ") || code.starts_with("catch(");
  };
  if (opens_handler(point.line) && source.at(point).find("catch") == std::string_view::npos) {
    return point.line;
  }
  uint32_t line = source.previous_line(point.file, point.line);
  while (source.code(point.file, line) == "{") line = source.previous_line(point.file, line);
  return opens_handler(line) ? line : 0;
}

// The line of the `break` in `if (...) break; }`, with or without braces of its own, where the
// condition ends on `line`. Otherwise 0.
uint32_t final_break_after(SourcePeek& source, uint32_t file, uint32_t line) {
  if (!source.code(file, source.first_line_of_condition(file, line)).starts_with("if")) return 0;
  const auto next_code = [&] { return source.code(file, line = source.next_line(file, line)); };
  bool has_braces = source.code(file, line).ends_with('{');
  std::string_view code = next_code();
  if (!has_braces && code == "{") {
    has_braces = true;
    code = next_code();
  }
  const uint32_t break_line = line;
  if (has_braces) next_code();
  return code == "break;" && next_code() == "}" ? break_line : 0;
}

// `branch` closes a loop, and `exit` is the step after the loop.
void mark_break_at_exit(SourcePeek& source, FunctionSteps& function, const Step& branch,
                        uint32_t exit) {
  const std::vector<Step>& steps = function.steps;
  const uint32_t file = branch.point.file;
  const uint32_t line = final_break_after(source, file, branch.point.line);
  if (line == 0) return;
  const uint32_t first_line = source.first_line_of_condition(file, branch.point.line);
  bool condition_jumps_there = false;
  bool others_jump_there = steps[exit].arrival.by_table;
  for (uint32_t i = 0; i < steps.size(); ++i) {
    if (steps[i].inlined_copy != branch.inlined_copy) continue;
    const SourcePoint& point = steps[i].point;
    const bool is_condition = point.file == file && first_line <= point.line && point.line < line;
    const bool is_break = point.file == file && point.line == line;
    if (is_break || (is_condition && i >= exit)) return;
    if (steps[i].target == exit) (is_condition ? condition_jumps_there : others_jump_there) = true;
  }
  // One counter cannot take in some of the jumps to a label and leave out the others.
  if (condition_jumps_there && others_jump_there) return;
  function.marks.push_back({exit, {file, line, 1}, branch.inlined_copy, !condition_jumps_there});
}

}  // namespace

//   } catch (T) {    has the end of the block above and the search for a handler, and should count
//                    the handler's entries
void mark_handlers(SourcePeek& source, FunctionSteps& function) {
  const std::vector<Step>& steps = function.steps;
  std::vector<LineMark> handlers;
  for (uint32_t i = 1; i + 1 < steps.size(); ++i) {
    if (steps[i].callee != "__cxa_begin_catch") continue;
    const auto body = std::find_if(steps.begin() + i, steps.end(), [&](const Step& step) {
      return step.point != steps[i].point && step.point.line != 0;
    });
    const uint32_t line = body != steps.end() ? catch_line_before(source, body->point) : 0;
    if (line != 0) handlers.push_back({i + 1, {body->point.file, line, 1}, body->inlined_copy});
  }
  for (const LineMark& handler : handlers) {
    function.forget_line(handler.point);
    function.marks.push_back(handler);
  }
}

//     if (done)      GCC branches back to the top from here,
//       break;       and gives this no instruction
//   }
void mark_final_breaks(SourcePeek& source, FunctionSteps& function) {
  const std::vector<Step>& steps = function.steps;
  for (uint32_t i = 0; i + 1 < steps.size(); ++i) {
    const Step& branch = steps[i];
    if (branch.flow != Flow::branch) continue;
    const bool next_jumps_back = steps[i + 1].flow == Flow::jump && steps[i + 1].target <= i;
    const bool next_closes_inner_loop = next_jumps_back && steps[i + 1].target > branch.target;
    if (branch.target <= i && !next_closes_inner_loop) {
      mark_break_at_exit(source, function, branch, i + 1);
    } else if (next_jumps_back && branch.target == i + 2) {
      mark_break_at_exit(source, function, branch, i + 2);
    }
  }
}

//   for (;;) {       has only the jump back, and should count the starts of a turn
void mark_endless_loops(SourcePeek& source, FunctionSteps& function) {
  std::set<std::pair<uint32_t, uint32_t>> lines_with_code;
  for (const Step& step : function.steps) {
    if (!step.is_filler()) lines_with_code.emplace(step.point.file, step.point.line);
  }
  for (uint32_t i = 0; i < function.steps.size(); ++i) {
    const Step& step = function.steps[i];
    if (step.flow != Flow::jump || step.target > i + 1) continue;
    const std::string_view code = source.code(step.point.file, step.point.line);
    const std::string_view word = code.substr(0, code.find_first_of(" \t({"));
    if ((word == "for" || word == "while" || (word == "do" && step.target <= i)) &&
        !lines_with_code.contains({step.point.file, step.point.line})) {
      function.marks.push_back({step.target, step.point, step.inlined_copy});
    }
  }
}

//   break;           GCC's code that has no position, if it comes after a jump, seems to be here
//   too
void forget_code_after_jumps(FunctionSteps& function) {
  std::vector<Step>& steps = function.steps;
  for (uint32_t i = 1; i + 1 < steps.size(); ++i) {
    if (steps[i].flow != Flow::jump || steps[i + 1].is_filler()) continue;
    const SourcePoint point = steps[i].point;
    for (; i + 1 < steps.size() && steps[i + 1].point == point; ++i) steps[i + 1].point = {};
  }
}

//     if (c)         both ways lead to one place, so GCC compares and does not branch,
//       continue;    and the nop that it may leave for this runs either way
//   }
void forget_unguarded_lines(FunctionSteps& function) {
  const std::vector<Step>& steps = function.steps;
  const auto order = [](const Step& step) { return std::pair(step.point.line, step.is_filler()); };
  for (uint32_t i = 0; i + 1 < steps.size(); ++i) {
    if (steps[i].kind != Step::Kind::comparison || !steps[i + 1].is_filler()) continue;
    const SourcePoint test = steps[i].point;
    const Step* next = nullptr;  // on the nearest later line, and no filler if there is a choice
    for (const Step& step : steps) {
      if (step.point.file != test.file || step.point.line <= test.line) continue;
      if (next == nullptr || order(step) < order(*next)) next = &step;
    }
    if (next != nullptr && next->is_filler()) function.forget_line(next->point);
  }
}

}  // namespace tally
