#include "symbols/lines/statement_marks.h"

#include <algorithm>

namespace tally {
namespace {

bool has_same_point(const LinePart* part, const LinePart& other) {
  return other.has_line_of(part) && part->row->column == other.row->column;
}

}  // namespace

MarkCounter::MarkCounter(const FlowGraph& graph, std::span<const SpanRows> spans) : graph_(graph) {
  uint32_t next = 0;
  const std::vector<FlowGraph::Instruction>& instructions = graph.instructions;
  for (const SpanRows& rows : spans) {
    for (const LinePart& part : rows.parts) {
      const uint64_t address = part.row->code.start;
      while (next < instructions.size() && instructions[next].address < address) ++next;
      if (next == instructions.size()) break;
      if (part.row->is_statement && instructions[next].address == address) {
        marks_.push_back({&part, next});
      }
    }
  }
  for (auto first = marks_.begin(); first != marks_.end();) {
    const auto end = std::find_if(
        first, marks_.end(), [&](auto& mark) { return mark.instruction != first->instruction; });
    const uint32_t number = instructions[first->instruction].block;
    const FlowGraph::Block& block = graph.blocks[number];
    const bool has_label = block.first == first->instruction && block.from_above < block.count;
    if (has_label && (block.follows_code || block.loop == number)) {
      place_around_label({first, end});
    }
    first = end;
  }
}

// What precedes a mark that is before the label is so too, and likewise after it.
void MarkCounter::place_around_label(std::span<Mark> marks) const {
  for (Mark& mark : marks) mark.side = side_of(mark);
  Side side = Side::unknown;
  for (auto mark = marks.rbegin(); mark != marks.rend(); ++mark) {
    if (mark->side == Side::before_label) side = Side::before_label;
    if (side == Side::before_label) mark->side = side;
  }
  side = Side::unknown;
  for (Mark& mark : marks) {
    if (mark.side == Side::after_label) side = Side::after_label;
    if (mark.side != Side::unknown) continue;
    mark.is_sure = side == Side::after_label;
    mark.side = Side::after_label;
  }
}

MarkCounter::Side MarkCounter::side_of(const Mark& mark) const {
  const uint32_t block = graph_.instructions[mark.instruction].block;
  const LinePart& part = *mark.part;
  if (graph_.blocks[block].loop == block && tests_loop(block, part)) {
    // A loop's own statement comes before it, and so does a first test that is repeated at its end.
    const auto is_in_turn = [&](const Mark& other) {
      return part.has_line_of(other.part) && other.part > mark.part &&
             other.part->row->column >= part.row->column &&
             graph_.is_in_loop(graph_.instructions[other.instruction].block, block);
    };
    if (std::ranges::any_of(marks_, is_in_turn)) return Side::before_label;
  }
  if (has_code_in(block, part)) return Side::after_label;
  return block > 0 && has_code_in(block - 1, part) ? Side::before_label : Side::unknown;
}

bool MarkCounter::has_code_in(uint32_t block, const LinePart& line) const {
  for (uint32_t i = graph_.blocks[block].first; i < graph_.blocks[block].end; ++i) {
    if (line.has_line_of(graph_.instructions[i].part)) return true;
  }
  return false;
}

bool MarkCounter::tests_loop(uint32_t loop, const LinePart& line) const {
  return std::ranges::any_of(graph_.blocks, [&](const FlowGraph::Block& block) {
    return block.loop == loop && block.leaves_loop &&
           line.has_line_of(graph_.instructions[block.end - 1].part);
  });
}

uint32_t MarkCounter::block_of(const Mark& mark) const {
  const uint32_t block = graph_.instructions[mark.instruction].block;
  return mark.side == Side::before_label && block > 0 ? block - 1 : block;
}

uint64_t MarkCounter::passes(const Mark& mark) const {
  const uint32_t number = graph_.instructions[mark.instruction].block;
  const FlowGraph::Block& block = graph_.blocks[number];
  if (mark.side == Side::after_label) return block.count;
  return block.follows_code ? block.from_above : graph_.entries_of_loop(number);
}

// That of the block, or else of those by which it is most often reached.
const MarkCounter::Mark* MarkCounter::last_mark_of(uint32_t block) const {
  constexpr int farthest = 8;
  for (int distance = 0; distance < farthest; ++distance) {
    const FlowGraph::Block& code = graph_.blocks[block];
    auto after = std::ranges::lower_bound(marks_, code.end, {}, &Mark::instruction);
    if (after != marks_.begin() && after[-1].instruction >= code.first) return &after[-1];
    const auto edges = graph_.edges_into(block);
    if (edges.empty()) break;
    block = std::ranges::max_element(edges, {}, &FlowGraph::Edge::count)->from;
  }
  return nullptr;
}

// All statements of a macro have one point, and only the first begins an execution of the line.
uint64_t MarkCounter::passes_from_same_point(const Mark& mark) const {
  const uint32_t block = graph_.instructions[mark.instruction].block;
  const Mark* above = &mark != marks_.data() ? &mark - 1 : nullptr;
  const bool is_first =
      above == nullptr || above->instruction < graph_.blocks[block].first ||
      (above->side != mark.side && above->instruction == graph_.blocks[block].first);
  if (!is_first) return has_same_point(above->part, *mark.part) ? passes(mark) : 0;
  uint64_t sum = 0;
  for (const FlowGraph::Edge& edge : graph_.edges_into(block)) {
    const bool is_from_above = edge.from + 1 == block;
    if (mark.side == Side::before_label && !is_from_above) continue;
    const Mark* last = is_from_above && above != nullptr && above->instruction == mark.instruction
                           ? above
                           : last_mark_of(edge.from);
    if (last != nullptr && has_same_point(last->part, *mark.part)) sum += edge.count;
  }
  return std::min(sum, passes(mark));
}

// `for (start; test; step)` may have lost the marks of its start, so that the test is leftmost.
// Then it started as often as it tested without having stepped.
std::optional<Executions> MarkCounter::count_for_without_start(Marks marks, Columns columns) const {
  bool repeats_leftmost = false;
  uint64_t tests = 0;
  uint64_t steps = 0;
  uint64_t entries = 1;
  for (const Mark* mark : marks) {
    if (column_of(mark) == columns.right) steps += passes(*mark);
    if (column_of(mark) != columns.left) continue;
    tests += passes(*mark);
    repeats_leftmost |= mark != marks_.data() && mark->part->has_line_of(mark[-1].part) &&
                        column_of(mark - 1) > columns.left;
    const uint32_t loop = loop_of(*mark);
    if (has_mark_in(loop, marks, columns.right) && tests_loop(loop, *mark->part)) {
      repeats_leftmost = true;
      entries = std::max(entries, graph_.entries_of_loop(loop));
    }
  }
  if (!repeats_leftmost) return std::nullopt;
  return {{std::max(tests - std::min(tests, steps), entries), CountKind::estimated}};
}

// `while (test)` has marks at the keyword and at the test, and counts the tests.
std::optional<Executions> MarkCounter::count_while(Marks marks, Columns columns) const {
  Executions starts;
  Executions tests;
  bool repeats_test = false;
  bool has_first_test = false;
  for (const Mark* mark : marks) {
    (column_of(mark) == columns.left ? starts : tests) += executions_of(*mark);
    if (column_of(mark) == columns.left) continue;
    const uint32_t loop = loop_of(*mark);
    const bool is_repeated = loop != FlowGraph::none && !has_mark_in(loop, marks, columns.left);
    repeats_test |= is_repeated;
    has_first_test |= !is_repeated || mark->instruction == graph_.blocks[loop].first;
  }
  if (!repeats_test) return std::nullopt;
  if (!has_first_test) tests += {starts.count, CountKind::estimated};  // it was known to pass
  return tests;
}

bool MarkCounter::has_mark_in(uint32_t loop, Marks marks, uint16_t column) const {
  return loop != FlowGraph::none && std::ranges::any_of(marks, [&](const Mark* mark) {
           return column_of(mark) == column && graph_.is_in_loop(block_of(*mark), loop);
         });
}

Executions MarkCounter::executions_of(const Mark& mark) const {
  if (graph_.is_vectorised(block_of(mark))) return {passes(mark), CountKind::vector_passes};
  return {passes(mark), mark.is_sure ? CountKind::exact : CountKind::estimated};
}

Executions MarkCounter::count(std::span<const LinePart* const> line,
                              std::span<const uint32_t> code) {
  Columns columns;
  line_marks_.clear();
  for (const LinePart* part : line) {
    columns.add(part->row->column);
    const auto mark = std::ranges::lower_bound(marks_, part, {}, &Mark::part);
    if (mark != marks_.end() && mark->part == part) line_marks_.push_back(&*mark);
  }
  std::optional<Executions> loop;
  if (columns.left < columns.right) {
    loop = count_for_without_start(line_marks_, columns);
    if (!loop && !columns.has_others) loop = count_while(line_marks_, columns);
  }
  Executions executions = loop ? *loop : count_leftmost(line_marks_, columns);

  // The line's instructions show where a vector has joined several copies, or a copy lost its mark.
  const auto joins_copies = [&](uint32_t i) {
    return line_marks_.size() > 1 && graph_.is_vector_operation(i) &&
           graph_.decode(i).work != processor::Work::store;
  };
  const auto lacks_mark = [&](uint32_t i) {
    if (columns.left != columns.right || graph_.block_of(i).count <= executions.count) return false;
    const processor::Operation operation = graph_.decode(i);
    return bond_of(operation) == Bond::effect && operation.flow != processor::Flow::ret;
  };
  if (std::ranges::any_of(code, joins_copies) || std::ranges::any_of(code, lacks_mark))
    executions.doubt();
  return executions;
}

Executions MarkCounter::count_leftmost(Marks marks, Columns columns) const {
  Executions executions;
  size_t starts = 0;
  bool is_macro = false;
  for (const Mark* mark : marks) {
    if (column_of(mark) != columns.left) continue;
    const uint64_t repeats = marks.size() > 1 ? passes_from_same_point(*mark) : 0;
    executions += executions_of(*mark);
    executions.count -= repeats;
    is_macro |= repeats > 0;
    starts += repeats < passes(*mark) ? 1 : 0;
  }
  if (is_macro && starts > 1) executions.doubt();
  if (executions.count > 0 || marks.empty()) return executions;
  return {passes(*marks.front()), CountKind::estimated};  // a line that ran never counts 0
}

void MarkCounter::Columns::add(uint16_t column) {
  has_others |= left < right && column != left && column != right;
  left = std::min(left, column);
  right = std::max(right, column);
}

}  // namespace tally
