#include "compat/pprof/stack_sum.h"

#include <algorithm>

#include "analysis/estimated_stacks.h"
#include "analysis/lookup.h"
#include "analysis/selection.h"
#include "base/error.h"
#include "base/text.h"

namespace tally {

StackSum::StackSum(const PprofRequest& request, const Profile& like, const Event& event)
    : request_(request) {
  sum_.events = {event};
  sum_.runs = like.runs;
}

void StackSum::add(Profile profile, size_t event, bool is_base) {
  estimate_stacks(profile, {event});
  sum_.events[0].inclusive_is_estimated |= profile.events[event].inclusive_is_estimated;
  const size_t count = profile.stacks.size();
  const auto focused =
      request_.focus ? stacks_through(profile, *request_.focus) : std::vector(count, true);
  const auto ignored =
      request_.ignore ? stacks_through(profile, *request_.ignore) : std::vector(count, false);
  focus_has_matched_ |= std::ranges::count(focused, true) > 0;

  std::vector<LocationId> locations(profile.locations.size());
  std::vector<StackId> stacks;
  for (const StackNode& node : profile.stacks) {
    LocationId& location = locations[node.location.index];
    if (!location) location = copy_location(profile, profile.locations[node.location]);
    stacks.push_back(builder_.stack(node.caller ? stacks[node.caller.index] : StackId{}, location));
  }
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const uint32_t stack = profile.stack_costs.key(row).stack.index;
    const int64_t cost = as_signed(profile.stack_costs.values(row)[event]) * (is_base ? -1 : 1);
    whole_total_ += cost;
    if (focused[stack] && !ignored[stack]) costs_[stacks[stack]] += cost;
  }
}

// Inlined functions count as being on the stack.
std::vector<bool> StackSum::stacks_through(const Profile& profile,
                                           const FunctionPattern& pattern) const {
  std::vector<bool> functions;
  for (const Function& function : profile.functions) functions.push_back(pattern.matches(function));
  std::vector<bool> positions;
  for (const Position& position : profile.positions) {
    positions.push_back((position.function && functions[position.function.index]) ||
                        (position.inlined_at && positions[position.inlined_at.index]));
  }
  std::vector<bool> stacks;
  for (const StackNode& node : profile.stacks) {
    const Location& location = profile.locations[node.location];
    stacks.push_back((node.caller && stacks[node.caller.index]) ||
                     functions[location.function.index] ||
                     (location.position && positions[location.position.index]));
  }
  return stacks;
}

LocationId StackSum::copy_location(const Profile& profile, const Location& location) {
  Position line = outermost_position_at(profile, profile.locations.id_of(location));
  Location copy{.function = row_of(profile, location, line)};
  // Two profiles seldom share an address, so they are compared by rows unless addresses are shown.
  const bool shows_detail = request_.routines || (request_.base.empty() &&
                                                  request_.granularity == Granularity::functions);
  if (!shows_detail) return builder_.location(copy);
  copy.module = sum_.functions[copy.function].module;
  copy.address = location.address;
  if (line.file) {
    const FileId file = builder_.file(profile.files[line.file].path);
    sum_.files[file].hash = profile.files[line.file].hash;
    copy.position = builder_.position({copy.function, file, line.line});
  }
  return builder_.location(copy);
}

FunctionId StackSum::row_of(const Profile& profile, const Location& location,
                            const Position& line) {
  Function row = profile.functions[location.function];
  const std::string_view path = path_of(profile, line.file);
  const std::string place = fmt::format("{}:{}", path.empty() ? "??" : path, line.line);
  const Granularity granularity = request_.routines ? Granularity::functions : request_.granularity;
  if (granularity == Granularity::lines) row.name += " " + place;
  if (granularity == Granularity::addresses) {
    row.name = fmt::format("{:016x} {} {}", location.address, row.name, place);
  }
  if (granularity == Granularity::files && line.file) row = {.name = std::string(path)};

  FunctionId& id =
      rows_[{row.name, row.symbol, std::string(base_name(path_of(profile, row.module)))}];
  if (id) return id;
  if (row.file) row.file = builder_.file(profile.files[row.file].path);
  if (row.module) {
    const Module& module = profile.modules[row.module];
    row.module = builder_.module(module.path, module.build_id);
    if (sum_.modules[row.module].code.empty()) sum_.modules[row.module].code = module.code;
  }
  return id = sum_.functions.add(std::move(row));
}

Profile StackSum::finish(bool allow_negative) {
  if (request_.focus && !focus_has_matched_) {
    fail("{}: no function in the profile matches", request_.focus->as_given());
  }
  int64_t dropped = 0;
  for (const auto& [stack, cost] : costs_) {
    if (cost < 0 && !allow_negative) dropped -= cost;
    if (cost == 0 || (cost < 0 && !allow_negative)) continue;
    const auto value = static_cast<uint64_t>(cost);
    builder_.add(SelfCost{sum_.stacks[stack].location}, {&value, 1});
    builder_.add(StackCost{stack}, {&value, 1});
  }
  if (dropped > 0) {
    const auto message = fmt::format("stacks that cost more in the base are left out ({} {})",
                                     dropped, unit_of(sum_));
    if (!request_.drop_negative) warn("{}", message);
    add_note(sum_, message);
  }
  return std::move(sum_);
}

FunctionCosts signed_costs(const Profile& sum) {
  FunctionCosts costs(sum);
  costs.inclusive = inclusive_over_stacks(sum, functions_of_nodes(sum), sum.functions.size());
  return costs;
}

}  // namespace tally
