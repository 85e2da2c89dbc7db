#include <algorithm>

#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"
#include "views/data_view.h"

namespace tally {
namespace {

// For each object and each type, whether a glob names it.
struct ChosenData {
  ChosenData(const Profile& profile, const DataRows& rows, const std::vector<std::string>& globs)
      : objects(profile.data_objects.size(), globs.empty()), types(profile.data_types.size()) {
    for (const std::string& glob : globs) {
      const auto is_named = [&](const std::string& name) {
        return name == glob || (!name.empty() && matches_glob(glob, name));
      };
      bool is_found = false;
      for (const DataObject& object : profile.data_objects) {
        const DataObjectId id = profile.data_objects.id_of(object);
        const DataRows::Row& row = rows.objects()[rows.object_row(id)];
        const FunctionId maker = row.place.function;
        if (is_named(row.name) || is_named(object.name) || is_named(object.type_name) ||
            (maker && is_named(profile.functions[maker].name)))
          is_found = objects[id.index] = true;
      }
      for (const DataType& type : profile.data_types) {
        if (is_named(type.name)) is_found = types[profile.data_types.id_of(type).index] = true;
      }
      if (!is_found) fail("--object {}: no object or type matches; --by data lists them", glob);
    }
  }

  std::vector<bool> objects;
  std::vector<bool> types;
};

}  // namespace

DataRows::Filter DataSelection::filter_for(const Profile& profile,
                                           const ViewOptions& options) const {
  if (!has_data_costs(profile))
    fail("this profile does not say which data was touched: record it with 'tally sim --data'");
  if (options.objects.empty() && !options.is_restricted()) return {};
  return [&, chosen = ChosenData(profile, DataRows(profile, ownership_), options.objects)](
             const DataCost& cost, const DataRows::Line& line) {
    return (chosen.objects[cost.object.index] || (cost.type && chosen.types[cost.type.index])) &&
           (options.shows(line.function) || options.shows(function_at(profile, cost.location))) &&
           options.shows(line.file) && (options.line == 0 || options.line == line.line);
  };
}

DataSelection::DataSelection(const Profile& profile, const ViewOptions& options)
    : ownership_(profile, options.ownership),
      rows_(profile, ownership_, filter_for(profile, options)),
      figure_(profile.events.empty() ? nullptr : figure_of(profile.events[options.main_event()])) {}

std::vector<std::pair<DataRows::Line, DataCost>> DataSelection::ranked_lines(
    const DataRows::Row& row) const {
  auto lines = rows_.lines_of(row);
  std::ranges::stable_sort(lines, [&](const auto& left, const auto& right) {
    return is_costlier(left.second, right.second, figure_);
  });
  return lines;
}

std::vector<DataTypeId> DataSelection::ranked_types() const {
  std::map<DataTypeId, DataCost> costs;
  for (const DataRows::Row& field : rows_.fields()) {
    if (field.type && !field.sources.empty()) costs[field.type].add(field.cost);
  }
  std::vector<DataTypeId> types;
  types.reserve(costs.size());
  for (const auto& [type, cost] : costs) types.push_back(type);
  std::ranges::stable_sort(types, [&](DataTypeId left, DataTypeId right) {
    return is_costlier(costs[left], costs[right], figure_);
  });
  return types;
}

std::vector<LayoutPart> layout_of(const Profile& profile, const DataRows& rows, DataTypeId type) {
  std::vector<LayoutPart> parts;
  uint64_t end = 0;
  const auto add = [&](uint64_t offset, uint64_t size, const DataMember* member) {
    const auto field = rows.field_row({}, type, offset);
    parts.push_back({offset, size, member, field ? rows.fields()[*field].cost : DataCost{}});
    end = offset + size;
  };
  for (const DataMember& member : profile.data_types[type].members) {
    if (member.offset > end) add(end, member.offset - end, nullptr);
    add(member.offset, member.size, &member);
  }
  const bool is_flexible = !parts.empty() && parts.back().size == 0;
  if (end < profile.data_types[type].size && !is_flexible)
    add(end, profile.data_types[type].size - end, nullptr);
  return parts;
}

}  // namespace tally
