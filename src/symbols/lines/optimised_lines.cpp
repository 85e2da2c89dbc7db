#include "symbols/lines/optimised_lines.h"

#include <algorithm>
#include <utility>

#include "symbols/lines/statement_marks.h"
#include "symbols/lines/steps.h"

namespace tally {
namespace {

uint64_t line_key(const LinePart* part) { return uint64_t{part->file.index} << 32 | part->line; }

template <typename Iterator, typename Test>
auto take_while(Iterator& next, Iterator end, Test test) {
  const Iterator first = std::exchange(next, std::find_if_not(next, end, test));
  return std::span(first, next);
}

class OptimisedCounter {
public:
  OptimisedCounter(const dwarf::UnitCode& unit, bool has_marks, ModuleRun& run, Profile& profile)
      : unit_(unit), run_(run), profile_(profile), has_marks_(has_marks) {}

  void count_function(std::span<const SpanRows> spans) {
    graph_.build(spans, run_, !has_marks_);
    sort_by_line(spans);
    WorkCounter work(graph_, unit_.scopes, run_.map);
    MarkCounter marks(graph_, has_marks_ ? spans : spans.first(0));
    const auto entry = std::ranges::find_if(
        spans, [](const SpanRows& rows) { return rows.span->code.start == rows.span->entry; });

    const bool is_resumed = is_resumed_body(spans.front().span->symbol);

    auto code = instructions_.begin();
    for (auto part = parts_.begin(); part != parts_.end();) {
      const LinePart& line = **part;
      const auto parts = take_while(part, parts_.end(),
                                    [&](const LinePart* other) { return line.has_line_of(other); });
      take_while(code, instructions_.end(), [&](uint32_t i) {
        return line_key(graph_.instructions[i].part) < line_key(&line);
      });
      const auto own = take_while(code, instructions_.end(), [&](uint32_t i) {
        return line.has_line_of(graph_.instructions[i].part);
      });
      const bool opens = entry != spans.end() && line.has_line_of(opening_of(*entry));
      if (opens && is_resumed) continue;
      Executions executions = graph_.blocks.empty() ? Executions{}
                              : has_marks_          ? marks.count(parts, own)
                              : opens               ? calls(entry->span->entry)
                              : own.empty()         ? passes_of_empty_rows(parts)
                                                    : work.count(own);
      // A loop that suspends is no loop here, so its start cannot be told from its step.
      if (is_resumed && has_marks_ && parts.size() > 1) executions.doubt();
      profile_.line_counts.push_back(
          {line.function, line.file, line.line, executions.count, executions.kind});
    }
  }

private:
  // The row of the function's own first line. Newer clangs give it none if there is no prologue.
  const LinePart* opening_of(const SpanRows& entry) const {
    const LinePart& first = entry.parts.front();
    const bool is_of_body =
        first.row->ends_prologue && first.line != profile_.functions[first.function].line;
    return is_of_body ? nullptr : &first;
  }

  Executions calls(uint64_t entry) const {
    const uint32_t first = graph_.instruction_at(entry);
    return {first != FlowGraph::none ? graph_.entries_of_loop(graph_.instructions[first].block)
                                     : 0};
  }

  Executions passes_of_empty_rows(std::span<const LinePart* const> parts) const {
    Executions executions;
    for (const LinePart* part : parts) {
      const uint32_t next = graph_.instruction_at(part->row->code.start);
      if (next != FlowGraph::none)
        executions += {graph_.block_of(next).count, CountKind::estimated};
    }
    return executions;
  }

  // Only a line at which a statement begins gets a count.
  void sort_by_line(std::span<const SpanRows> spans) {
    parts_.clear();
    for (const SpanRows& rows : spans) {
      for (const LinePart& part : rows.parts) {
        if (part.row->is_statement) parts_.push_back(&part);
      }
    }
    std::ranges::stable_sort(parts_, {}, [](const LinePart* part) { return line_key(part); });
    instructions_.clear();
    for (uint32_t i = 0; i < graph_.instructions.size(); ++i) {
      if (graph_.instructions[i].part != nullptr) instructions_.push_back(i);
    }
    std::ranges::stable_sort(instructions_, {},
                             [&](uint32_t i) { return line_key(graph_.instructions[i].part); });
  }

  const dwarf::UnitCode& unit_;
  ModuleRun& run_;
  Profile& profile_;
  bool has_marks_;
  FlowGraph graph_;
  std::vector<const LinePart*> parts_;
  std::vector<uint32_t> instructions_;
};

}  // namespace

// Many marks are empty rows, which other line tables hardly have.
bool marks_statements(const dwarf::UnitCode& unit) {
  const auto empty = std::ranges::count_if(
      unit.rows, [](const dwarf::LineRow& row) { return row.code.start == row.code.end; });
  return unit.is_from_gcc && !unit.is_fortran && static_cast<size_t>(empty) * 10 > unit.rows.size();
}

void count_optimised_lines(const dwarf::UnitCode& unit, bool has_marks, std::vector<SpanRows> spans,
                           ModuleRun& run, Profile& profile) {
  const auto function_of = [](const SpanRows& rows) { return rows.parts.front().function; };
  std::ranges::stable_sort(spans, {}, function_of);
  OptimisedCounter counter(unit, has_marks, run, profile);
  for (auto first = spans.begin(); first != spans.end();) {
    const auto end =
        std::ranges::upper_bound(first, spans.end(), function_of(*first), {}, function_of);
    if (!only_borrows_lines(first->span->symbol)) counter.count_function({first, end});
    first = end;
  }
}

}  // namespace tally
