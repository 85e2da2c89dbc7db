#pragma once

// Counts a line of optimised code by GCC's marks.
//
// For C and C++, GCC gives the start of each statement a row in the line table, which stays in the
// flow of control wherever the statement's instructions go, and is copied when a loop is unrolled
// or a function inlined. A line's count is the sum over the marks of its leftmost statement.

#include <cstdint>
#include <span>
#include <vector>

#include "symbols/lines/line_work.h"

namespace tally {

class MarkCounter {
public:
  MarkCounter(const FlowGraph& graph, std::span<const SpanRows> spans);

  // `line` has the line's marks, and `code` its instructions in the graph.
  Executions count(std::span<const LinePart* const> line, std::span<const uint32_t> code);

private:
  // Several marks may share an address. If a label is there too, the table does not say which of
  // them come before it, and so are passed only by falling through.
  enum class Side : uint8_t { unknown, before_label, after_label };
  struct Mark {
    const LinePart* part = nullptr;
    uint32_t instruction = 0;
    Side side = Side::after_label;
    bool is_sure = true;
  };
  using Marks = std::span<const Mark* const>;
  // Those of the marks of one line.
  struct Columns {
    uint16_t left = UINT16_MAX;
    uint16_t right = 0;
    bool has_others = false;

    void add(uint16_t column);
  };

  static uint16_t column_of(const Mark* mark) { return mark->part->row->column; }
  std::optional<Executions> count_for_without_start(Marks marks, Columns columns) const;
  std::optional<Executions> count_while(Marks marks, Columns columns) const;
  bool has_mark_in(uint32_t loop, Marks marks, uint16_t column) const;
  Executions count_leftmost(Marks marks, Columns columns) const;
  Executions executions_of(const Mark& mark) const;
  void place_around_label(std::span<Mark> marks) const;
  Side side_of(const Mark& mark) const;
  bool has_code_in(uint32_t block, const LinePart& line) const;
  bool tests_loop(uint32_t loop, const LinePart& line) const;
  uint32_t block_of(const Mark& mark) const;
  uint32_t loop_of(const Mark& mark) const { return graph_.blocks[block_of(mark)].loop; }
  uint64_t passes(const Mark& mark) const;
  uint64_t passes_from_same_point(const Mark& mark) const;
  const Mark* last_mark_of(uint32_t block) const;

  const FlowGraph& graph_;
  std::vector<Mark> marks_;  // that ran, in the order of their addresses
  std::vector<const Mark*> line_marks_;
};

}  // namespace tally
