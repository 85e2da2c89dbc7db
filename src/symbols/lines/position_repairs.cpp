#include "symbols/lines/position_repairs.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "symbols/lines/fortran_repairs.h"
#include "symbols/lines/line_marks.h"
#include "symbols/lines/source_peek.h"

namespace tally {
namespace {

bool opens_with_logic(std::string_view text) {
  return text.starts_with("&&") || text.starts_with("||");
}

bool closes_with_logic(std::string_view text) {
  return text.ends_with("&&") || text.ends_with("||");
}

class PositionRepairer {
public:
  PositionRepairer(SourcePeek& source, FunctionSteps& function)
      : source_(source), steps_(function.steps), marks_(function.marks) {}

  // Tests in a condition of several lines are placed at an operator, not at what they test.
  void move_tests_to_operands(bool is_from_clang) {
    std::map<std::pair<uint32_t, SourcePoint>, std::vector<uint32_t>> at_operators;
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      const SourcePoint point = steps_[i].point;
      const std::string_view rest = source_.at(point);
      if (opens_with_logic(rest)) at_operators[{steps_[i].inlined_copy, point}].push_back(i);
      if (rest.starts_with(':') && !is_from_clang && is_second_half_of_choice(point)) forget(i);
    }
    for (const auto& [key, steps] : at_operators) {
      const SourcePoint& point = key.second;
      const std::string_view line = source_.code(point.file, point.line);
      const std::string_view rest = source_.at(point);
      const bool opens_line = rest.data() == line.data();
      const bool closes_line = rest.data() + 2 == line.data() + line.size();
      if (is_from_clang && opens_line) {
        for (const uint32_t i : steps) forget(i);  // they test the left operand
      } else if (!is_from_clang && (opens_line || closes_line)) {
        spread_tests(steps, closes_line ? source_.next_line(point.file, point.line) : point.line);
      }
    }
  }

  // GCC drops a branch whose ways lead to one place, as at a `continue` that ends a loop. It leaves
  // the comparison, and perhaps a nop for the next line that runs at the wrong times.
  void forget_unguarded_lines() {
    for (uint32_t i = 0; i + 1 < steps_.size(); ++i) {
      if (steps_[i].kind != Step::Kind::comparison || !steps_[i + 1].is_filler()) continue;
      const SourcePoint test = steps_[i].point;
      const Step* next = nullptr;  // on the nearest later line, and no filler if there is a choice
      const auto order = [](const Step& step) {
        return std::pair(step.point.line, step.is_filler());
      };
      for (const Step& step : steps_) {
        if (step.point.file != test.file || step.point.line <= test.line) continue;
        if (next == nullptr || order(step) < order(*next)) next = &step;
      }
      if (next != nullptr && next->is_filler()) forget_line(test.file, next->point.line);
    }
  }

  // Code for which GCC has no position seems to continue the `break` or `goto` above it.
  void forget_code_after_lone_jumps() {
    for (uint32_t i = 1; i + 1 < steps_.size(); ++i) {
      const SourcePoint point = steps_[i].point;
      const std::string_view rest = source_.at(point);
      if (steps_[i].flow != Step::Flow::jump ||
          !(rest.starts_with("break") || rest.starts_with("continue") ||
            rest.starts_with("goto"))) {
        continue;
      }
      if (steps_[i + 1].is_filler()) continue;
      for (uint32_t next = i + 1; next < steps_.size() && steps_[next].point == point; ++next)
        forget(next);
    }
  }

  // A `catch` line counts its handler's entries, not the search for a handler or the end of the
  // block above.
  void place_handlers() {
    std::vector<LineMark> handlers;
    for (uint32_t i = 1; i + 1 < steps_.size(); ++i) {
      if (steps_[i].callee != "__cxa_begin_catch") continue;
      const auto body = std::find_if(steps_.begin() + i, steps_.end(), [&](const Step& step) {
        return step.point != steps_[i].point && step.point.line != 0;
      });
      const uint32_t line = body != steps_.end() ? catch_line_before(body->point) : 0;
      if (line != 0) handlers.push_back({i + 1, {body->point.file, line, 1}, body->inlined_copy});
    }
    for (const LineMark& handler : handlers) {
      forget_line(handler.point.file, handler.point.line);
      marks_.push_back(handler);
    }
  }

  // The line of an endless loop has only jumps. Like any loop's, it counts the starts of a turn.
  void mark_endless_loops() {
    std::set<std::pair<uint32_t, uint32_t>> lines_with_code;
    for (const Step& step : steps_) {
      if (!step.is_filler()) lines_with_code.emplace(step.point.file, step.point.line);
    }
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      if (step.flow != Step::Flow::jump || step.target > i + 1) continue;
      const std::string_view code = source_.code(step.point.file, step.point.line);
      const std::string_view word = code.substr(0, code.find_first_of(" \t({"));
      if ((word == "for" || word == "while" || (word == "do" && step.target <= i)) &&
          !lines_with_code.contains({step.point.file, step.point.line})) {
        marks_.push_back({step.target, step.point, step.inlined_copy});
      }
    }
  }

  // In `for (;;) { ...; if (done) break; }` GCC leaves just a branch back to the top.
  void mark_final_breaks() {
    for (uint32_t i = 0; i + 1 < steps_.size(); ++i) {
      if (steps_[i].flow != Step::Flow::branch) continue;
      const bool branches_back = steps_[i].target <= i;
      const bool jumps_back = steps_[i + 1].flow == Step::Flow::jump && steps_[i + 1].target <= i;
      if (branches_back && !(jumps_back && steps_[i + 1].target > steps_[i].target)) {
        mark_break(i, i + 1);
      } else if (jumps_back && steps_[i].target == i + 2) {
        mark_break(i, i + 2);
      }
    }
  }

private:
  void forget(uint32_t i) { steps_[i].point = {}; }

  void forget_line(uint32_t file, uint32_t line) {
    for (Step& step : steps_) {
      if (step.point.file == file && step.point.line == line) step.point = {};
    }
  }

  // The line of the `catch` whose handler starts at `point`, or 0.
  uint32_t catch_line_before(const SourcePoint& point) {
    const auto opens_handler = [&](uint32_t line) {
      std::string_view code = source_.code(point.file, line);
      if (code.starts_with('}')) code = trim(code.substr(1));
      return code.starts_with("catch ") || code.starts_with("catch(");
    };
    if (opens_handler(point.line) && source_.at(point).find("catch") == std::string_view::npos) {
      return point.line;
    }
    uint32_t line = source_.previous_line(point.file, point.line);
    while (source_.code(point.file, line) == "{") line = source_.previous_line(point.file, line);
    return opens_handler(line) ? line : 0;
  }

  bool is_second_half_of_choice(const SourcePoint& colon) {
    const std::string_view before = source_.at({colon.file, colon.line, 1}).substr(0, colon.column);
    const uint32_t above = source_.previous_line(colon.file, colon.line);
    return before.find('?') == std::string_view::npos &&
           source_.code(colon.file, above).find('?') != std::string_view::npos;
  }

  uint32_t first_line_of_condition(uint32_t file, uint32_t line) {
    while (const uint32_t above = source_.previous_line(file, line)) {
      if (!opens_with_logic(source_.code(file, line)) &&
          !closes_with_logic(source_.code(file, above))) {
        break;
      }
      line = above;
    }
    return line;
  }

  // At an operator GCC has the test of its right operand. At the outermost one it may also have
  // that of the whole condition's first operand before, and the making of a 0 or 1 after.
  void spread_tests(const std::vector<uint32_t>& steps, uint32_t right_line) {
    std::vector<uint32_t> test_ends;
    std::ranges::copy_if(steps, std::back_inserter(test_ends), [&](uint32_t i) {
      return steps_[i].flow == Step::Flow::branch && steps_[i].kind != Step::Kind::parity_branch;
    });
    if (test_ends.empty()) return;
    const SourcePoint point = steps_[steps.front()].point;
    const uint32_t left_line = first_line_of_condition(point.file, point.line);
    for (const uint32_t i : steps) {
      const bool is_left = i > test_ends.back() || (test_ends.size() > 1 && i <= test_ends.front());
      steps_[i].point = {point.file, is_left ? left_line : right_line, 0};
    }
  }

  // `exit` is the step after the loop, if `branch` ends the condition of such a break.
  void mark_break(uint32_t branch, uint32_t exit) {
    const auto [file, last_line, column] = steps_[branch].point;
    const bool has_brace = source_.code(file, last_line).ends_with('{');
    uint32_t line = source_.next_line(file, last_line);
    const bool opens_block = !has_brace && source_.code(file, line) == "{";
    if (opens_block) line = source_.next_line(file, line);
    if (source_.code(file, line) != "break;") return;
    uint32_t after = source_.next_line(file, line);
    if (has_brace || opens_block) after = source_.next_line(file, after);
    const uint32_t first_line = first_line_of_condition(file, last_line);
    if (source_.code(file, after) != "}" || !source_.code(file, first_line).starts_with("if"))
      return;

    size_t own_jumps = 0;
    size_t other_jumps = steps_[exit].arrival.by_table ? 1 : 0;
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      const SourcePoint& point = steps_[i].point;
      const bool is_own = point.file == file && first_line <= point.line && point.line < line;
      if (steps_[i].inlined_copy != steps_[branch].inlined_copy) continue;
      if ((point.file == file && point.line == line) || (is_own && i >= exit)) return;
      if (steps_[i].target == exit) ++(is_own ? own_jumps : other_jumps);
    }
    if (own_jumps > 0 && other_jumps > 0) return;
    marks_.push_back({exit, {file, line, 1}, steps_[branch].inlined_copy, own_jumps == 0});
  }

  SourcePeek& source_;
  std::vector<Step>& steps_;
  std::vector<LineMark>& marks_;
};

}  // namespace

void repair_positions(std::span<FunctionSteps> functions,
                      const std::map<uint32_t, std::string>& files, bool is_from_clang) {
  SourcePeek source(files);
  for (FunctionSteps& function : functions) {
    if (function.steps.empty()) continue;
    PositionRepairer repairer(source, function);
    if (source.is_fortran(function.steps.front().point.file)) {
      repair_fortran_positions(source, function.steps);
    } else {
      repairer.move_tests_to_operands(is_from_clang);
      repairer.place_handlers();
      if (!is_from_clang) repairer.mark_final_breaks();
      repairer.forget_code_after_lone_jumps();
    }
    if (!is_from_clang) repairer.forget_unguarded_lines();
    repairer.mark_endless_loops();
    turn_marks_into_steps(function);
  }
}

}  // namespace tally
