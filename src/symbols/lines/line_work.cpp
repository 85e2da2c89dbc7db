#include "symbols/lines/line_work.h"

#include <algorithm>
#include <map>

namespace tally {
namespace {

using Instruction = FlowGraph::Instruction;
using processor::Flow;
using processor::Work;
constexpr uint32_t no_loop = FlowGraph::none;

uint16_t column_of(const Instruction& instruction) { return instruction.part->row->column; }

// Compilers turn loops into calls of these.
bool may_replace_loop(const processor::Operation& operation, const FunctionMap& map) {
  const CodeSpan* callee = operation.flow == Flow::call ? map.find(operation.target) : nullptr;
  if (callee == nullptr) return false;
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"memset", "memcpy", "memmove"},
      [&](std::string_view name) { return callee->symbol.starts_with(name); });
}

// Calls `visit` with each run of rows that have the same value of `member`.
template <typename Row, typename Member, typename Visit>
void for_each_run(std::span<const Row> rows, Member member, Visit visit) {
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end = std::find_if(first, rows.end(),
                                  [&](const Row& row) { return row.*member != (*first).*member; });
    visit(std::span<const Row>(first, end));
    first = end;
  }
}

}  // namespace

Bond bond_of(const processor::Operation& operation) {
  if (operation.work <= Work::transfer || operation.flow == Flow::jump) return Bond::none;
  return operation.work >= Work::store ? Bond::effect : Bond::loose;
}

WorkCounter::WorkCounter(const FlowGraph& graph, const dwarf::Scopes& scopes,
                         const FunctionMap& map)
    : graph_(graph), unit_scopes_(scopes), map_(map) {}

void WorkCounter::survey() {
  std::map<std::pair<uint32_t, uint32_t>, LoopLines> loops;
  const LinePart* last = nullptr;
  selects_.resize(graph_.blocks.size());
  for (const Instruction& instruction : graph_.instructions) {
    const bool is_known = instruction.part == last && !scopes_.empty();
    scopes_.push_back(is_known ? scopes_.back() : unit_scopes_.innermost_at(instruction.address));
    last = instruction.part;
    if (instruction.operation.work == Work::selection) selects_[instruction.block] = true;
    const uint32_t loop = graph_.blocks[instruction.block].loop;
    if (last == nullptr || loop == no_loop || bond_of(instruction.operation) == Bond::none)
      continue;
    const bool is_firm =
        bond_of(instruction.operation) == Bond::effect;  // others may have come from above
    const uint32_t scope = scopes_.back();
    LoopLines& lines = loops.try_emplace({scope, loop}, LoopLines{scope, loop}).first->second;
    if (is_firm) lines.first = std::min(lines.first, last->line);
    lines.last = std::max(lines.last, last->line);
  }
  for (const auto& [key, lines] : loops) loop_lines_.push_back(lines);
}

Executions WorkCounter::count(std::span<const uint32_t> line) {
  if (scopes_.empty()) survey();
  pieces_.clear();
  for (const uint32_t index : line) {
    const Instruction& instruction = graph_.instructions[index];
    const processor::Operation& operation = instruction.operation;
    const uint64_t callee = operation.flow == Flow::call ? operation.target : 0;
    const Key key = callee << 36 | static_cast<Key>(operation.work) << 32 |
                    Key{operation.name} << 16 | column_of(instruction);
    pieces_.push_back({scopes_[index], instruction.block, key, &instruction});
  }
  std::ranges::sort(pieces_, {}, [](const Piece& piece) {
    return std::tuple(piece.scope, piece.block, piece.key, piece.instruction);
  });
  Executions sum;
  for_each_run<Piece>(pieces_, &Piece::scope, [&](Pieces copy) { sum += count_copy(copy); });
  return sum;
}

// `line` is in one function, or one inlined copy of it.
Executions WorkCounter::count_copy(Pieces line) const {
  if (const auto entries = entries_of_counted_loop(line)) return {*entries, CountKind::estimated};
  const auto is_vectorised = [&](const Piece& piece) {
    return graph_.is_vectorised(piece.block) && bond_of(piece.instruction->operation) != Bond::none;
  };
  if (std::ranges::any_of(line, is_vectorised)) return vector_passes(line);

  const Piece& work = own_work(line);
  Executions executions = sum_of_copies(line, work);
  if (is_doubtful(line, work)) executions.doubt();
  if (const LoopLines* lines = loop_left_by(work)) {
    const FlowGraph::Block& header = graph_.blocks[lines->loop];
    const bool was_hoisted = graph_.blocks[work.block].rank < header.rank;
    if (was_hoisted) executions.count = header.count;
    executions.doubt();
  }
  return executions;
}

bool WorkCounter::is_doubtful(Pieces line, const Piece& work) const {
  const FlowGraph::Block& home = graph_.blocks[work.block];
  const bool is_loose = bond_of(work.instruction->operation) == Bond::loose;
  const bool may_run_unasked = is_loose && selects_[work.block];  // as both arms of an `if` may
  return may_run_unasked || may_replace_loop(work.instruction->operation, map_) ||
         std::ranges::any_of(line, [&](const Piece& piece) {
           const processor::Operation& operation = piece.instruction->operation;
           const FlowGraph::Block& block = graph_.blocks[piece.block];
           const bool disagrees = is_loose && bond_of(operation) != Bond::none &&
                                  block.loop == home.loop && block.count != home.count;
           return disagrees || operation.is_vector || controls_loop(piece);
         });
}

// The busiest instruction with an effect in the line's busiest loop, or failing that any other.
const WorkCounter::Piece& WorkCounter::own_work(Pieces line) const {
  const auto block_of = [&](const Piece& piece) -> auto& { return graph_.blocks[piece.block]; };
  const Piece& busiest = *std::ranges::max_element(line, {}, [&](const Piece& piece) {
    return std::pair(bond_of(piece.instruction->operation) != Bond::none, block_of(piece).count);
  });
  return *std::ranges::max_element(line, {}, [&](const Piece& piece) {
    const processor::Operation& operation = piece.instruction->operation;
    const FlowGraph::Block& block = block_of(piece);
    // A store may have been sunk below its loop, but a call there is on a way out of it.
    const bool is_at_home = block.loop == block_of(busiest).loop ||
                            (operation.flow == Flow::call && block.rank > block_of(busiest).rank);
    return std::tuple(is_at_home, bond_of(piece.instruction->operation), block.count,
                      operation.flow == Flow::call, operation.work == Work::store, ~block.rank);
  });
}

// Whether it is the test that ends a loop whose first line is its own.
bool WorkCounter::controls_loop(const Piece& test) const {
  const FlowGraph::Block& block = graph_.blocks[test.block];
  if (test.instruction->operation.flow != Flow::branch || !block.leaves_loop) return false;
  const LoopLines* lines = lines_of(test.scope, block.loop);
  return lines != nullptr && lines->first == test.instruction->part->line;
}

// Unlike a `while`, a `for` or `do` steps an index or leaves the comparing to an inlined iterator.
bool WorkCounter::is_counted_loop(Pieces line, const Piece& test) const {
  const uint32_t loop = graph_.blocks[test.block].loop;
  const bool is_only_line = lines_of(test.scope, loop)->last == test.instruction->part->line;
  bool steps = false;
  bool compares = false;
  for (const Piece& piece : line) {
    if (graph_.blocks[piece.block].loop != loop) continue;
    const processor::Operation& operation = piece.instruction->operation;
    steps |= operation.is_step;
    compares |= operation.work == Work::comparison;
    // GCC may give a loop's control no position, and then it seems to be part of the body's line.
    const bool computes =
        operation.work == Work::load || (operation.work == Work::computation && !operation.is_step);
    const bool is_body = operation.work == Work::store || (is_only_line && computes);
    if (is_body && column_of(*piece.instruction) == column_of(*test.instruction)) return false;
  }
  return steps || !compares;
}

// Such a line counts the loop's starts, as it does at -O0.
std::optional<uint64_t> WorkCounter::entries_of_counted_loop(Pieces line) const {
  uint64_t entries = 0;
  uint32_t outer_loop = no_loop;
  for (const Piece& test : line) {
    if (!controls_loop(test) || !is_counted_loop(line, test)) continue;
    const uint32_t loop = graph_.blocks[test.block].loop;
    if (graph_.entries_of_loop(loop) <= entries) continue;
    entries = graph_.entries_of_loop(loop);
    outer_loop = graph_.blocks[loop].outer_loop;
  }
  if (entries == 0) return std::nullopt;
  for (const Piece& guard : line) {  // which skips a loop of no turns
    const FlowGraph::Block& block = graph_.blocks[guard.block];
    if (guard.instruction->operation.flow == Flow::branch && block.loop == outer_loop) {
      entries = std::max(entries, block.count);
    }
  }
  return entries;
}

const WorkCounter::LoopLines* WorkCounter::lines_of(uint32_t scope, uint32_t loop) const {
  const auto key_of = [](const LoopLines& lines) { return std::pair(lines.scope, lines.loop); };
  const auto found = std::ranges::lower_bound(loop_lines_, std::pair(scope, loop), {}, key_of);
  return found != loop_lines_.end() && key_of(*found) == std::pair(scope, loop) ? &*found : nullptr;
}

// The vector loop, and the scalar one for the elements that are left over.
Executions WorkCounter::vector_passes(Pieces line) const {
  std::map<uint32_t, uint64_t> passes;  // by loop
  for (const Piece& piece : line) {
    const FlowGraph::Block& block = graph_.blocks[piece.block];
    if (block.loop == no_loop || bond_of(piece.instruction->operation) == Bond::none) continue;
    passes[block.loop] = std::max(passes[block.loop], block.count);
  }
  Executions executions{0, CountKind::vector_passes};
  for (const auto& [loop, count] : passes) {
    const auto is_inner = [&, outer = loop](const auto& other) {
      return other.first != outer && graph_.is_in_loop(other.first, outer);
    };
    if (std::ranges::none_of(passes, is_inner)) executions.count += count;
  }
  return executions;
}

// The kinds of instruction that a line has in one block, and how many of each.
std::vector<WorkCounter::Kind> WorkCounter::kinds_in(Pieces block) {
  std::vector<Kind> kinds;
  for_each_run(block, &Piece::key, [&](Pieces same) {
    if (bond_of(same.front().instruction->operation) == Bond::none) return;
    kinds.push_back({same.front().key, same.front().instruction, same.size()});
  });
  return kinds;
}

// The one whose copies are counted: the rarest with an effect, or else a typical one.
WorkCounter::Kind WorkCounter::telling_kind(std::vector<Kind> kinds) {
  const auto has_effect = [](const Kind& kind) {
    return bond_of(kind.example->operation) == Bond::effect;
  };
  std::ranges::stable_sort(
      kinds, {}, [&](const Kind& kind) { return std::pair(!has_effect(kind), kind.times); });
  const bool repeats = kinds[(kinds.size() - 1) / 2].times > 1 && has_columns(kinds);
  return kinds[!has_effect(kinds.front()) && repeats ? (kinds.size() - 1) / 2 : 0];
}

bool WorkCounter::has_columns(const std::vector<Kind>& kinds) {
  return std::ranges::any_of(kinds, [&](const Kind& kind) {
    return column_of(*kind.example) != column_of(*kinds.front().example);
  });
}

// Unrolling repeats instructions, but so do macros, complex numbers and the copying of a structure.
// Those put all their instructions in one column.
bool WorkCounter::seems_unrolled(const std::vector<Kind>& kinds, const Kind& telling) const {
  if (has_columns(kinds)) return true;
  if (kinds.size() == 1) {
    const bool is_in_loop = graph_.blocks[telling.example->block].loop != no_loop;
    return !telling.example->operation.is_vector && (is_in_loop || telling.times > 2);
  }
  return telling.times > 2 && std::ranges::any_of(kinds, [&](const Kind& kind) {
           const Work work = kind.example->operation.work;
           return kind.times + 1 >= telling.times && work != Work::load && work != Work::store;
         });
}

Executions WorkCounter::sum_of_copies(Pieces line, const Piece& work) const {
  if (bond_of(work.instruction->operation) == Bond::none)
    return {graph_.blocks[work.block].count, CountKind::estimated};
  const auto first = std::ranges::lower_bound(line, work.block, {}, &Piece::block);
  const std::vector<Kind> home =
      kinds_in({first, std::ranges::upper_bound(line, work.block, {}, &Piece::block)});
  const Kind telling = telling_kind(home);
  const size_t in_one_copy = seems_unrolled(home, telling) ? 1 : telling.times;

  Executions executions;
  if (telling.times > 1) executions.doubt();
  for_each_run(line, &Piece::block, [&](Pieces block) {
    const uint32_t number = block.front().block;
    const uint64_t copies = std::ranges::count(block, telling.key, &Piece::key) / in_one_copy;
    if (copies > 0 && number != work.block) {
      const std::vector<Kind> kinds = kinds_in(block);
      const auto shared = static_cast<size_t>(std::ranges::count_if(home, [&](const Kind& kind) {
        return std::ranges::count(kinds, kind.key, &Kind::key) > 0;
      }));
      // What was moved out of the loop is only a small part of the work.
      if (bond_of(telling.example->operation) != Bond::effect && shared * 2 <= home.size()) return;
      executions.doubt();
      const bool is_replica = shared == home.size() && shared == kinds.size() && has_columns(home);
      if (!is_replica && continues_line(number, *work.instruction->part)) return;
    }
    executions.count += copies * graph_.blocks[number].count;
  });
  return executions;
}

// Whether only the line's own branches lead there, as to the second test of `a && b`.
bool WorkCounter::continues_line(uint32_t block, const LinePart& line) const {
  const auto edges = graph_.edges_into(block);
  return !edges.empty() && std::ranges::all_of(edges, [&](const FlowGraph::Edge& edge) {
    const FlowGraph::Block& from = graph_.blocks[edge.from];
    const Instruction& last = graph_.instructions[from.end - 1];
    return last.operation.flow == Flow::branch && line.has_line_of(last.part) &&
           from.rank < graph_.blocks[block].rank && from.loop == graph_.blocks[block].loop;
  });
}

// The loop that has the lines before and after this one, but not its work.
const WorkCounter::LoopLines* WorkCounter::loop_left_by(const Piece& work) const {
  if (work.instruction->operation.flow != Flow::next) return nullptr;
  const uint32_t number = work.instruction->part->line;
  const LoopLines* innermost = nullptr;
  const auto first = std::ranges::lower_bound(loop_lines_, work.scope, {}, &LoopLines::scope);
  const auto end = std::ranges::upper_bound(loop_lines_, work.scope, {}, &LoopLines::scope);
  for (const LoopLines& lines : std::span(first, end)) {
    if (lines.first >= number || lines.last <= number) continue;
    if (graph_.is_in_loop(work.block, lines.loop)) continue;
    if (graph_.blocks[lines.loop].outer_loop != graph_.blocks[work.block].loop) continue;
    if (innermost == nullptr || lines.first > innermost->first) innermost = &lines;
  }
  return innermost;
}

}  // namespace tally
