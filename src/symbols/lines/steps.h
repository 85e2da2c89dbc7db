#pragma once

// Unoptimised code as the rule for line counts sees it: positions and control flow. It is made
// from assembly text for -ql, and from machine code for counted runs.

#include <compare>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "processor/operations.h"

namespace tally {

struct SourcePoint {
  uint32_t file = 0;  // any numbering
  uint32_t line = 0;  // 0 for code that belongs to no line
  uint32_t column = 0;
  auto operator<=>(const SourcePoint&) const = default;
};

// An instruction, or a mark of no size before one.
struct Step {
  using Flow = processor::Flow;
  enum class Kind : uint8_t { other, nop, comparison, second_branch, mark, mark_before_labels };
  static constexpr uint32_t elsewhere = UINT32_MAX;

  // How control may arrive other than by the flow of the function's own steps.
  struct Arrival {
    bool by_table = false;
    bool from_afar = false;  // by an exception, or by a jump from another function
    // It is a landing pad, or follows a call that is known never to return.
    bool never_from_above = false;
  };

  SourcePoint point;
  uint32_t inlined_copy = 0;    // tells the inlined calls in a function apart; 0 for its own code
  uint32_t instruction = 0;     // its number in the function
  uint32_t target = elsewhere;  // the step that a branch or jump leads to
  Flow flow = Flow::next;
  Kind kind = Kind::other;
  Arrival arrival;
  std::string_view callee;  // of a direct call, or of a jump to another function

  bool falls_through() const { return flow <= Flow::branch; }
  bool is_filler() const { return kind == Kind::nop || flow == Flow::jump; }
};

// A place that stands for a line to which the compiler gave no instruction.
struct LineMark {
  uint32_t step = 0;  // that follows the mark
  SourcePoint point;
  uint32_t inlined_copy = 0;
  bool is_before_labels = false;  // so that only the step before it leads there
};

struct FunctionSteps {
  std::string_view symbol;
  std::vector<Step> steps;                        // in the order of their addresses, from the entry
  std::multimap<uint32_t, uint32_t> table_jumps;  // from an indirect jump to where it may lead
  std::vector<LineMark> marks;                    // that are not yet steps
  uint32_t body = 0;  // the step at which its source begins; in a resumed coroutine, not the entry
  bool lacks_source = false;

  // Leaves the steps of the point's line with none.
  void forget_line(SourcePoint point);
};

Step::Kind kind_of_step(processor::Work work);

// Whether this is the part of a coroutine that runs each time it is resumed.
bool is_resumed_body(std::string_view symbol);

// Whether the compiler wrote this function, and gave it lines that another one counts.
bool only_borrows_lines(std::string_view symbol);

// Whether this is a well-known function that never returns.
bool never_returns(std::string_view callee);

}  // namespace tally
