#include "views/executions.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/numbers.h"

namespace tally {
namespace {

struct CountLabel {
  std::string_view name;
  std::string mark;
  std::string_view meaning;
};

const CountLabel& label_of(CountKind kind) {
  static const CountLabel labels[] = {
      {"exact", "", ""},
      {"estimated", "~",
       "an estimated count: the compiler unrolled, merged or moved the line's code, or its source "
       "was not at hand"},
      {"vector_passes", "*",
       "passes through vectorised code, each of which may run the line several times"}};
  return labels[static_cast<size_t>(kind)];
}

}  // namespace

std::string_view name_of(CountKind kind) { return label_of(kind).name; }

TextTable::Cell executions_cell(const Breakdown::Row& row) {
  if (!row.count) return {};
  const std::string& mark = label_of(row.count_kind).mark;
  return {mark + with_commas(*row.count), Ink::plain, mark + format_brief_count(*row.count)};
}

TextTable::Cell runs_cell(const Breakdown::Row& line) {
  return line.count == 0 && line.count_kind == CountKind::exact
             ? TextTable::Cell{"never", Ink::warm}
             : executions_cell(line);
}

std::string executions_legend(const Breakdown& costs, std::span<const uint32_t> rows,
                              const Terminal& terminal) {
  std::string text;
  for (const CountKind kind : {CountKind::estimated, CountKind::vector_passes}) {
    const auto has_kind = [&](uint32_t row) { return costs.rows[row].count_kind == kind; };
    if (std::ranges::none_of(rows, has_kind)) continue;
    const CountLabel& label = label_of(kind);
    text +=
        terminal.paragraph(fmt::format("note: {} marks {}", label.mark, label.meaning), Ink::faint);
  }
  return text;
}

}  // namespace tally
