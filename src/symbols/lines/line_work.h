#pragma once

// Counts a line of optimised code by its instructions.
//
// No single one can be trusted: some were moved out of the line's loop, some run only in part of
// its executions, and unrolling, peeling and inlining make copies. So this finds the block that has
// the line's own work, and adds up the blocks that repeat that work.

#include <cstdint>
#include <span>
#include <vector>

#include "symbols/lines/flow_graph.h"

namespace tally {

struct Executions {
  uint64_t count = 0;
  CountKind kind = CountKind::exact;

  Executions& operator+=(const Executions& other) {
    count += other.count;
    kind = std::max(kind, other.kind);
    return *this;
  }
  void doubt() { kind = std::max(kind, CountKind::estimated); }
};

// How firmly an instruction stays with its statement.
enum class Bond : uint8_t {
  none,    // it serves the layout of the code or the allocation of registers
  loose,   // it may run earlier or more often, where that does no harm
  effect,  // it runs only when the statement does
};
Bond bond_of(const processor::Operation& operation);

class WorkCounter {
public:
  WorkCounter(const FlowGraph& graph, const dwarf::Scopes& scopes, const FunctionMap& map);

  // `line` has the numbers of the line's instructions in the graph, in ascending order.
  Executions count(std::span<const uint32_t> line);

private:
  // What copies of an instruction have in common.
  using Key = uint64_t;
  struct Piece {
    uint32_t scope = 0;
    uint32_t block = 0;
    Key key = 0;
    const FlowGraph::Instruction* instruction = nullptr;
  };
  using Pieces = std::span<const Piece>;
  struct Kind {
    Key key = 0;
    const FlowGraph::Instruction* example = nullptr;
    size_t times = 0;
  };
  // The lines that one function, or one inlined copy, has in a loop.
  struct LoopLines {
    uint32_t scope = 0;
    uint32_t loop = 0;
    uint32_t first = UINT32_MAX;
    uint32_t last = 0;
  };

  void survey();
  Executions count_copy(Pieces line) const;
  const Piece& own_work(Pieces line) const;
  std::optional<uint64_t> entries_of_counted_loop(Pieces line) const;
  bool is_doubtful(Pieces line, const Piece& work) const;
  bool is_counted_loop(Pieces line, const Piece& test) const;
  bool controls_loop(const Piece& test) const;
  const LoopLines* lines_of(uint32_t scope, uint32_t loop) const;
  Executions vector_passes(Pieces line) const;
  Executions sum_of_copies(Pieces line, const Piece& work) const;
  static std::vector<Kind> kinds_in(Pieces block);
  static Kind telling_kind(std::vector<Kind> kinds);
  static bool has_columns(const std::vector<Kind>& kinds);
  bool seems_unrolled(const std::vector<Kind>& kinds, const Kind& telling) const;
  bool continues_line(uint32_t block, const LinePart& line) const;
  const LoopLines* loop_left_by(const Piece& work) const;

  const FlowGraph& graph_;
  const dwarf::Scopes& unit_scopes_;
  const FunctionMap& map_;
  std::vector<uint32_t> scopes_;  // of the instructions
  std::vector<bool> selects_;     // whether each block chooses a value without a branch
  std::vector<LoopLines> loop_lines_;
  std::vector<Piece> pieces_;
};

}  // namespace tally
