#include "views/data_diff_view.h"

#include <algorithm>

#include "base/text.h"
#include "profile/numbers.h"
#include "views/change_cells.h"
#include "views/cost_cells.h"

namespace tally {
namespace {

struct SharingColumn {
  const char* heading;
  uint64_t DataCost::*figure;
};

// Those that changed anywhere, and are not the main figure.
std::vector<SharingColumn> sharing_columns(const DataDiff& data) {
  std::vector<SharingColumn> columns = {{"false\nsharing", &DataCost::false_sharing},
                                        {"true\nsharing", &DataCost::true_sharing}};
  std::erase_if(columns, [&](const SharingColumn& column) {
    const auto differs = [&](const DataChange& row) {
      return magnitude(row.of(column.figure)) > 0;
    };
    return column.figure == data.figure || std::ranges::none_of(data.objects, differs);
  });
  return columns;
}

std::string change_of_use(const Both<DataCost>& cost) {
  const auto share = [](const DataCost& side) {
    return side.fetched_bytes != 0 ? format_share(side.used_bytes, side.fetched_bytes) : "-";
  };
  const Both<std::string> shares{share(cost.before), share(cost.after)};
  return shares.before == shares.after ? shares.after : shares.before + " → " + shares.after;
}

}  // namespace

std::optional<TextTable> data_change_table(const Diff& diff, const DiffViewOptions& options) {
  if (!options.data) return std::nullopt;
  const DataDiff& data = *options.data;
  const bool is_by_field = options.data_by == Grouping::field;
  const std::string noun = is_by_field ? "field" : "object";
  const std::vector<SharingColumn> sharing = sharing_columns(data);
  std::vector<DataChange> changed = is_by_field ? data.fields : data.objects;
  std::erase_if(changed, [&](const DataChange& row) {
    const auto differs = [&](const SharingColumn& column) {
      return magnitude(row.of(column.figure)) > 0;
    };
    return magnitude(row.of(data.figure)) == 0 && std::ranges::none_of(sharing, differs);
  });
  if (changed.empty()) return std::nullopt;

  std::vector<TextTable::Column> columns = {
      {data.figure != nullptr ? event_heading(diff.event()) : "D1\nmisses"},
      {"%", false, 1},
      {"old", false, 3},
      {"new", false, 3}};
  for (const SharingColumn& column : sharing) columns.push_back({column.heading});
  columns.insert(columns.end(), {{"used of\nfetched", false, 2}, {noun, true}});
  TextTable table(std::move(columns));
  const bool is_brief = !options.data_by && options.limit != SIZE_MAX;
  const size_t shown = std::min({changed.size(), options.limit, is_brief ? 5 : SIZE_MAX});
  for (const DataChange& row : std::span(changed).first(shown)) {
    const Both<uint64_t> cost = row.of(data.figure);
    std::vector<TextTable::Cell> cells = {change_cell(cost, {}), relative_cell(cost),
                                          count_cell(cost.before), count_cell(cost.after)};
    for (const SharingColumn& column : sharing)
      cells.push_back(change_cell(row.of(column.figure), {}));
    cells.insert(cells.end(), {{change_of_use(row.cost)}, {row.name}});
    table.add_row(std::move(cells));
  }
  if (changed.size() > shown)
    table.add_line("… and " + counted(changed.size() - shown, "more " + noun), Ink::faint);
  return table;
}

}  // namespace tally
