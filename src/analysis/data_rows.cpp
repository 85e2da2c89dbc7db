#include "analysis/data_rows.h"

#include <numeric>

#include "analysis/lookup.h"
#include "analysis/row_edits.h"
#include "base/error.h"
#include "profile/allocator_names.h"

namespace tally {
namespace {

bool has_figures(const DataCost& cost) {
  return std::ranges::any_of(DataCost::figures, [&](auto figure) { return cost.*figure != 0; });
}

}  // namespace

const DataMember* member_at(const DataType& type, uint64_t offset) {
  const auto found = std::ranges::find(type.members, offset, &DataMember::offset);
  return found != type.members.end() ? &*found : nullptr;
}

bool has_data_costs(const Profile& profile) { return !profile.data_objects.empty(); }

uint64_t DataCost::*figure_of(const Event& event) {
  const auto found = std::ranges::find(data_event_names, event.name);
  return found != data_event_names.end() ? DataCost::figures[found - data_event_names.begin()]
                                         : nullptr;
}

DataRows::DataRows(const Profile& profile, const Ownership& ownership, const Filter& filter,
                   SiteNames site_names)
    : profile_(profile), ownership_(ownership), object_rows_(profile.data_objects.size()) {
  add_objects(site_names);
  for (uint32_t source = 0; source < profile.data_costs.size(); ++source) {
    const DataCost& cost = profile.data_costs[source];
    Row& field = field_for(cost);
    if (filter && !filter(cost, line_of(cost.location))) continue;
    for (Row* row : {&objects_[object_row(cost.object)], &field}) {
      row->cost.add(cost);
      row->sources.push_back(source);
    }
  }
}

DataRows::Line DataRows::line_of(LocationId location) const {
  if (!location) return {};
  const PositionId own = ownership_.own_position(profile_.locations[location]);
  if (!own) return {function_at(profile_, location)};
  const Position& at = profile_.positions[own];
  return {at.function, at.file, at.line};
}

std::string DataRows::name_of(const Line& line) const {
  std::string function = line.function ? profile_.functions[line.function].name : "[unknown]";
  if (!line.file || line.line == 0) return function;
  return fmt::format("{} ({}:{})", function, base_name(path_of(profile_, line.file)), line.line);
}

// The calls end in the first function that is neither a template of the library's nor a wrapper.
DataRows::Row DataRows::row_for_blocks(const DataObject& object) const {
  if (object.calls.empty()) return {name_of({})};
  const auto own = std::find_if(object.calls.rbegin(), object.calls.rend(), [&](auto call) {
    return ownership_.is_own(profile_.locations[call.location]);
  });
  const LocationId call = (own != object.calls.rend() ? *own : object.calls.back()).location;
  const Location& location = profile_.locations[call];
  Row row{.place = line_of(call)};
  for (PositionId inner = ownership_.own_position(location); inner;) {
    const Position& at = profile_.positions[inner];
    row.place = {at.function, at.file, at.line};
    inner =
        is_named_like_malloc(profile_.functions[at.function].name) ? at.inlined_at : PositionId{};
  }
  row.name = name_of(row.place);
  if (row.place.line == 0 && location.function && location.address != 0)
    row.name += fmt::format(" at {:#x}", location.address);
  return row;
}

void DataRows::add_objects(SiteNames site_names) {
  std::vector<uint64_t> accesses(profile_.data_objects.size());
  for (const DataCost& cost : profile_.data_costs)
    accesses[cost.object.index] += cost.reads + cost.writes;
  std::vector<uint32_t> busiest_first(accesses.size());
  std::iota(busiest_first.begin(), busiest_first.end(), 0);
  std::ranges::stable_sort(busiest_first, std::greater(),
                           [&](uint32_t at) { return accesses[at]; });

  std::map<std::tuple<DataKind, std::string, ModuleId, Line>, uint32_t> known;
  for (const uint32_t index : busiest_first) {
    const DataObject& object = profile_.data_objects[{index}];
    Row row = object.kind == DataKind::heap ? row_for_blocks(object)
                                            : Row{object.name, {{}, object.file, object.line}};
    const auto [found, is_new] =
        known.try_emplace({object.kind, row.name, object.module, row.place}, objects_.size());
    object_rows_[index] = found->second;
    if (!is_new) continue;
    if (object.kind == DataKind::other) row.name = "[other]";
    if (object.kind == DataKind::stack) row.name = "[stacks]";
    if (object.kind == DataKind::file) row.name = fmt::format("[{}]", base_name(object.name));
    if (object.kind == DataKind::heap) {
      if (site_names == SiteNames::by_function) row.name = name_of({row.place.function});
      row.name = fmt::format("{} from {}",
                             !object.name.empty()        ? object.name
                             : !object.type_name.empty() ? object.type_name
                                                         : "blocks",
                             row.name);
    }
    row.object = {index};
    objects_.push_back(std::move(row));
  }
}

DataRows::FieldKey DataRows::key_of(DataObjectId object, DataTypeId type, uint64_t offset) const {
  if (type) return {type, 0, 0, offset};
  const uint64_t stride = offset != DataCost::any_offset ? profile_.data_objects[object].stride : 0;
  return {type, object_row(object), stride, offset};
}

std::optional<uint32_t> DataRows::field_row(DataObjectId object, DataTypeId type,
                                            uint64_t offset) const {
  const auto found = field_rows_.find(key_of(object, type, offset));
  return found != field_rows_.end() ? std::optional(found->second) : std::nullopt;
}

std::string DataRows::name_of_field(DataObjectId id, DataTypeId type, uint64_t offset) const {
  if (type) {
    const DataType& whole = profile_.data_types[type];
    const DataMember* member = member_at(whole, offset);
    return member != nullptr ? whole.name + "::" + member->name
                             : fmt::format("{}::(hole at {})", whole.name, offset);
  }
  const DataObject& object = profile_.data_objects[id];
  const std::string& name = objects_[object_row(id)].name;
  const bool has_offsets = object.type_name.empty() &&
                           (object.kind == DataKind::heap || object.kind == DataKind::variable);
  if (offset == DataCost::any_offset) return has_offsets ? name + ", various offsets" : name;
  if (object.stride == 0) return fmt::format("{}, offset {}", name, offset);
  return fmt::format("{}, offset {} of every {}", name, offset, object.stride);
}

DataRows::Row& DataRows::field_for(const DataCost& cost) {
  const auto [found, is_new] =
      field_rows_.try_emplace(key_of(cost.object, cost.type, cost.offset), fields_.size());
  if (!is_new) return fields_[found->second];
  Row row{name_of_field(cost.object, cost.type, cost.offset),
          objects_[object_row(cost.object)].place, cost.object, cost.type, cost.offset};
  if (cost.type) {
    const DataType& type = profile_.data_types[cost.type];
    const DataMember* member = member_at(type, cost.offset);
    const uint32_t line = member != nullptr ? member->line : 0;
    row.place = {{}, type.file, line != 0 ? line : type.line};
    row.object = {};
  }
  return fields_.emplace_back(std::move(row));
}

std::vector<std::pair<DataRows::Line, DataCost>> DataRows::lines_of(const Row& row) const {
  std::map<Line, DataCost> lines;
  for (const uint32_t source : row.sources) {
    const DataCost& cost = profile_.data_costs[source];
    lines[line_of(cost.location)].add(cost);
  }
  return {lines.begin(), lines.end()};
}

bool is_costlier(const DataCost& left, const DataCost& right, uint64_t DataCost::*figure) {
  const auto weight = [&](const DataCost& cost) {
    return std::tuple(figure != nullptr ? cost.*figure : 0,
                      misses_in(cost) + cost.false_sharing + cost.true_sharing,
                      cost.reads + cost.writes);
  };
  return weight(left) > weight(right);
}

std::vector<uint32_t> ranked_data(const std::vector<DataRows::Row>& rows,
                                  uint64_t DataCost::*figure) {
  std::vector<uint32_t> order;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    if (has_figures(rows[row].cost)) order.push_back(row);
  }
  std::ranges::stable_sort(order, [&](uint32_t left, uint32_t right) {
    return is_costlier(rows[left].cost, rows[right].cost, figure);
  });
  return order;
}

uint32_t thread_number(const Profile& profile, ThreadId thread) {
  if (!thread || profile.threads[thread].tid == 0) return 0;
  const Thread& own = profile.threads[thread];
  return std::ranges::count_if(profile.threads, [&](const Thread& other) {
    return other.process == own.process && other.tid != 0 && other.tid <= own.tid;
  });
}

bool fit_data_to_self_costs(Profile& profile) {
  if (!has_data_costs(profile)) return false;
  using Where = std::pair<LocationId, ThreadId>;
  struct Figures {
    DataCost before;
    DataCost kept;
  };
  std::map<Where, Figures> places;
  for (const DataCost& cost : profile.data_costs)
    places[{cost.location, cost.thread}].before.add(cost);
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const auto found =
        places.find({profile.self_costs.key(row).location, profile.self_costs.key(row).thread});
    for (size_t event = 0; found != places.end() && event < profile.events.size(); ++event) {
      if (const auto figure = figure_of(profile.events[event]))
        found->second.kept.*figure += profile.self_costs.values(row)[event];
    }
  }
  const auto scale = [](uint64_t& value, uint64_t kept, uint64_t before) {
    value = Apportioner(kept, before)(value);
  };
  for (LineTransfer& row : profile.line_transfers) {
    const auto& [before, kept] = places[{row.location, row.thread}];
    scale(row.false_sharing, kept.false_sharing, before.false_sharing);
    scale(row.true_sharing, kept.true_sharing, before.true_sharing);
  }
  bool is_estimate = false;
  for (DataCost& cost : profile.data_costs) {
    auto& [before, kept] = places[{cost.location, cost.thread}];
    const DataCost old = cost;
    for (const auto figure : std::span(DataCost::figures).first(data_event_names.size())) {
      scale(cost.*figure, kept.*figure, before.*figure);
      kept.*figure -= cost.*figure;
      before.*figure -= old.*figure;
      is_estimate |= cost.*figure != 0 && cost.*figure != old.*figure;
    }
    scale(cost.fetched_bytes, misses_in(cost), misses_in(old));
    scale(cost.used_bytes, misses_in(cost), misses_in(old));
  }
  std::erase_if(profile.data_costs, [](const DataCost& cost) { return !has_figures(cost); });
  std::erase_if(profile.line_transfers,
                [](const LineTransfer& row) { return row.false_sharing + row.true_sharing == 0; });
  return is_estimate;
}

}  // namespace tally
