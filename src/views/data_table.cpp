#include "views/data_table.h"

#include <fmt/format.h>

#include "base/text.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"

namespace tally {

DataTable::DataTable(const Profile& profile, uint64_t DataCost::*ranking,
                     const std::vector<TextTable::Column>& more)
    : table_({}) {
  DataCost total;
  for (const DataCost& cost : profile.data_costs) total.add(cost);
  // By how readily each gives way, in the order of the figures.
  constexpr int expendable[] = {4, 5, 0, 2, 3, 6, 0, 2};
  std::vector<TextTable::Column> columns;
  for (size_t index = 0; index < data_event_names.size(); ++index) {
    const auto figure = DataCost::figures[index];
    const bool ranks = figure == ranking;
    if (total.*figure == 0 && !ranks) continue;
    figures_.push_back(figure);
    columns.push_back(
        {event_heading({data_event_names[index]}), false, ranks ? 0 : expendable[index]});
  }
  columns.push_back({"used of\nfetched", false, 1});
  columns.insert(columns.end(), more.begin(), more.end());
  table_ = TextTable(std::move(columns));
}

void DataTable::add_row(const DataCost& cost, const std::vector<TextTable::Cell>& more) {
  std::vector<TextTable::Cell> cells;
  for (const auto figure : figures_)
    cells.push_back(cost.*figure != 0 ? count_cell(cost.*figure) : TextTable::Cell{});
  cells.push_back(
      {cost.fetched_bytes != 0 ? format_share(cost.used_bytes, cost.fetched_bytes) : ""});
  cells.insert(cells.end(), more.begin(), more.end());
  table_.add_row(std::move(cells));
}

void DataTable::add_rest(size_t count, size_t shown, std::string_view noun) {
  if (count > shown) add_line("… and " + counted(count - shown, fmt::format("more {}", noun)));
}

}  // namespace tally
