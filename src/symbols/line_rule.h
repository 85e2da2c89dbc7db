#pragma once

// Which instructions stand for a line. A line's count is that of its first part: the `j = 0` of
// `for (j = 0; j < 5; j++)`, and the condition of a `while`. The rule sees only positions and
// control flow, so it serves assembly text and machine code alike.

#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace tally {

struct SourcePoint {
  uint32_t file = 0;  // any numbering
  uint32_t line = 0;  // 0 for code that belongs to no line
  uint32_t column = 0;
  auto operator<=>(const SourcePoint&) const = default;
};

// One instruction, or several in a row that share a position and have no jump into or out of them.
struct Step {
  enum class Flow : uint8_t { next, call, branch, jump, indirect_jump, ret };
  static constexpr uint32_t elsewhere = UINT32_MAX;

  SourcePoint point;
  uint32_t inlined_copy = 0;    // tells the inlined calls in a function apart; 0 for its own code
  uint32_t target = elsewhere;  // the step that a branch or jump leads to
  Flow flow = Flow::next;
  bool is_nop = false;
  // It is a landing pad, or follows a call that is known never to return.
  bool is_cut_off = false;

  bool falls_through() const { return flow <= Flow::branch; }
  bool is_filler() const { return is_nop || flow == Flow::jump; }
};

struct FunctionSteps {
  std::string_view symbol;
  std::vector<Step> steps;                        // in the order of their addresses, from the entry
  std::multimap<uint32_t, uint32_t> table_jumps;  // from an indirect jump to where it may lead
  std::vector<std::string_view> callees;
};

// For each of the functions of one unit, the steps that stand for its lines, in ascending order.
// A line's count is the sum of the executions of all its steps, in all functions.
std::vector<std::vector<uint32_t>> first_parts(std::span<const FunctionSteps> functions);

}  // namespace tally
