#include "views/data_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/shared_lines.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"
#include "views/data_table.h"
#include "views/names.h"

namespace tally {
namespace {

std::string render_sharing(const Profile& profile, const DataRows& rows,
                           const ViewOptions& options) {
  std::vector<SharedData> all = shared_data(profile, rows);
  std::erase_if(all, [&](const SharedData& shared) {
    return rows.objects()[shared.first.object].sources.empty() &&
           rows.objects()[shared.second.object].sources.empty();
  });
  TextTable table({{"false\nsharing"},
                   {"true\nsharing"},
                   {"lines that passed between threads", true, 0, Cut::end, true}});
  // Every thread's start and end hand a few lines over.
  constexpr uint64_t fewest_shown = 10;
  const auto telling = std::stable_partition(all.begin(), all.end(), [&](const SharedData& shared) {
    return options.limit == 0 || shared.false_sharing + shared.true_sharing >= fewest_shown;
  });
  const size_t shown = std::min<size_t>(telling - all.begin(), options.limit_or(5));
  if (shown == 0) return {};
  for (const SharedData& shared : std::span(all).first(shown)) {
    table.add_row({count_cell(shared.false_sharing),
                   count_cell(shared.true_sharing),
                   {describe(shared, rows)}});
  }
  if (all.size() > shown)
    table.add_line("… and " + counted(all.size() - shown, "more pair"), Ink::faint);
  return "\n" + table.render(options.terminal);
}

std::string describe_type(const Profile& profile, const DataRows& rows, DataTypeId id) {
  const DataType& type = profile.data_types[id];
  uint64_t holes = 0;
  for (const LayoutPart& part : layout_of(profile, rows, id))
    holes += part.member == nullptr ? part.size : 0;
  const std::string place = line_label(profile, {{}, type.file, type.line});
  return fmt::format("{}{}: {}{}", type.name, place.empty() ? "" : " (" + place + ")",
                     counted(type.size, "byte"),
                     holes != 0 ? fmt::format(", {} of them in holes", with_commas(holes)) : "");
}

// An array of structures has its costs in their layout.
std::string remark_on(const Profile& profile, const LayoutPart& part) {
  const std::string& name = part.member->type_name;
  const std::string element = name.substr(0, name.find('['));
  const bool is_elsewhere = part.cost == DataCost{} && element != name &&
                            std::ranges::count(profile.data_types, element, &DataType::name) > 0;
  return is_elsewhere ? " (counted under " + element + ")" : "";
}

void add_layout(DataTable& table, const Profile& profile, const DataRows& rows, DataTypeId type) {
  table.add_line(describe_type(profile, rows, type), Ink::bold);
  for (const LayoutPart& part : layout_of(profile, rows, type)) {
    if (part.offset != 0 && part.offset % cache_line_size == 0)
      table.add_line(fmt::format("---- cache line at {} ----", part.offset));
    const TextTable::Cell name = part.member != nullptr
                                     ? TextTable::Cell{part.member->name + remark_on(profile, part)}
                                     : TextTable::Cell{"(hole)", Ink::warm};
    table.add_row(part.cost, {count_cell(part.offset),
                              count_cell(part.size),
                              {part.member != nullptr ? part.member->type_name : "", Ink::faint},
                              name});
    const uint64_t border = (part.offset / cache_line_size + 1) * cache_line_size;
    if (border < part.offset + part.size)
      table.add_line(fmt::format("---- cache line at {}, within {} ----", border,
                                 part.member != nullptr ? part.member->name : "the hole"));
  }
}

}  // namespace

std::string render_data_table(const Profile& profile, const ViewOptions& options) {
  const DataSelection selection(profile, options);
  const bool is_by_field = options.by == Grouping::field;
  const auto& rows = is_by_field ? selection.rows().fields() : selection.rows().objects();
  std::vector<uint32_t> order = ranked_data(rows, selection.figure());
  if (order.empty()) return "No data was touched there.\n";
  if (options.sort == SortKey::name)
    std::ranges::stable_sort(order, {}, [&](uint32_t row) { return rows[row].name; });
  DataTable table(profile, selection.figure(),
                  {{name_of(options.by), true}, {"type", true, 7, Cut::end}});
  const size_t shown = std::min(order.size(), options.limit_or(20));
  for (const uint32_t index : std::span(order).first(shown)) {
    const DataRows::Row& row = rows[index];
    table.add_row(row.cost, {{row.name}, {type_name_of(profile, row), Ink::faint}});
  }
  table.add_rest(order.size(), shown, is_by_field ? "field" : "object");
  return table.render(options.terminal) + render_sharing(profile, selection.rows(), options);
}

std::string render_data_lines(const Profile& profile, const ViewOptions& options) {
  const DataSelection selection(profile, options);
  DataTable table(profile, selection.figure(), {{"line", true}});
  const std::vector<uint32_t> order = selection.ranked_objects();
  const size_t shown = std::min(order.size(), options.limit_or(10));
  for (const uint32_t index : std::span(order).first(shown)) {
    const DataRows::Row& row = selection.rows().objects()[index];
    table.add_line(row.name, Ink::bold);
    const auto lines = selection.ranked_lines(row);
    const size_t lines_shown = std::min(lines.size(), options.limit_or(10));
    for (const auto& [line, cost] : std::span(lines).first(lines_shown))
      table.add_row(cost, {{selection.rows().name_of(line)}});
    table.add_rest(lines.size(), lines_shown, "line");
  }
  table.add_rest(order.size(), shown, "object");
  return table.render(options.terminal);
}

std::string render_layouts(const Profile& profile, const ViewOptions& options) {
  const DataSelection selection(profile, options);
  const std::vector<DataTypeId> types = selection.ranked_types();
  if (types.empty())
    return options.terminal.paragraph(
        "No layout to show: none of this data is known to be a structure. --by field has offsets.",
        Ink::plain);
  DataTable table(profile, selection.figure(),
                  {{"offset"}, {"size"}, {"type", true, 7, Cut::end}, {"member", true}});
  const size_t shown = std::min(types.size(), options.limit_or(5));
  for (const DataTypeId type : std::span(types).first(shown)) {
    if (type != types.front()) table.add_line();
    add_layout(table, profile, selection.rows(), type);
  }
  table.add_rest(types.size(), shown, "type");
  return table.render(options.terminal) +
         options.terminal.paragraph("The cache lines are those of an element that starts one.",
                                    Ink::faint);
}

std::string type_name_of(const Profile& profile, const DataRows::Row& row) {
  if (!row.type) return row.object ? profile.data_objects[row.object].type_name : "";
  const DataMember* member = member_at(profile.data_types[row.type], row.offset);
  return member != nullptr ? member->type_name : "";
}

}  // namespace tally
