#include <map>

#include "base/text.h"
#include "profile/numbers.h"
#include "views/browse/page.h"
#include "views/data_table.h"
#include "views/data_view.h"

namespace tally::browse {
namespace {

Spot spot_of(const DataRows::Line& line) { return {line.function, line.file, line.line}; }

Page objects_page(const Profile& profile, const DataSelection& selection) {
  const std::vector<uint32_t> order = selection.ranked_objects();
  Pane pane{counted(order.size(), "object") + "; Enter shows one's fields and lines"};
  DataTable table(profile, selection.figure(), {{"data", true}, {"type", true, 7, Cut::end}});
  for (const uint32_t index : order) {
    const DataRows::Row& row = selection.rows().objects()[index];
    table.add_row(row.cost, {{row.name}, {type_name_of(profile, row), Ink::faint}});
    pane.entries.push_back({.spot = spot_of(selection.ranked_lines(row).front().first),
                            .text = row.name,
                            .key = row.object.index,
                            .object = row.object});
  }
  pane.table = std::move(table).finish();
  return {std::move(pane)};
}

// With only this object's share of each, since a type's fields are those of all its objects.
std::vector<DataRows::Row> fields_of(const Profile& profile, const DataRows& rows,
                                     const DataRows::Row& object) {
  std::map<uint32_t, DataRows::Row> by_row;
  for (const uint32_t source : object.sources) {
    const DataCost& cost = profile.data_costs[source];
    const uint32_t index = rows.field_row(cost.object, cost.type, cost.offset).value();
    DataRows::Row& field = by_row[index];
    if (field.sources.empty()) field.name = rows.fields()[index].name;
    field.cost.add(cost);
    field.sources.push_back(source);
  }
  std::vector<DataRows::Row> fields;
  fields.reserve(by_row.size());
  for (auto& [index, field] : by_row) fields.push_back(std::move(field));
  return fields;
}

Page object_page(const Profile& profile, const DataSelection& selection, DataObjectId id) {
  const DataRows& rows = selection.rows();
  const DataRows::Row& object = rows.objects()[rows.object_row(id)];
  const std::vector<DataRows::Row> fields = fields_of(profile, rows, object);
  Pane pane{object.name};
  DataTable table(profile, selection.figure(), {{"field, and the lines that touch it", true}});
  for (const uint32_t index : ranked_data(fields, selection.figure())) {
    const DataRows::Row& field = fields[index];
    const auto lines = selection.ranked_lines(field);
    table.add_row(field.cost, {{field.name, Ink::bold}});
    pane.entries.push_back({spot_of(lines.front().first), field.name, pane.entries.size()});
    for (const auto& [line, cost] : lines) {
      table.add_row(cost, {{"  " + rows.name_of(line)}});
      pane.entries.push_back({spot_of(line), rows.name_of(line), pane.entries.size()});
    }
  }
  pane.table = std::move(table).finish();
  return {std::move(pane)};
}

}  // namespace

Page data_page(Analyses& analyses, DataObjectId object) {
  const Profile& profile = analyses.profile();
  const DataSelection& selection = analyses.data();
  return object ? object_page(profile, selection, object) : objects_page(profile, selection);
}

}  // namespace tally::browse
