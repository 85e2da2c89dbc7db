#include "compat/pprof/stack_sum.h"

#include <algorithm>
#include <array>

#include "analysis/costs.h"
#include "analysis/estimated_stacks.h"
#include "analysis/kept_stacks.h"
#include "analysis/lookup.h"
#include "analysis/selection.h"
#include "base/messages.h"
#include "base/text.h"

namespace tally {

namespace {

constexpr const char* megabytes = "MB";

}  // namespace

std::string pprof_figure(const Profile& sum, int64_t cost) {
  return unit_of(sum) == megabytes ? fmt::format("{:.1f}", static_cast<double>(cost) / (1 << 20))
                                   : std::to_string(cost);
}

StackSum::StackSum(const PprofRequest& request, const Profile& like, const Event& event)
    : request_(request) {
  sum_.events = {event};
  if (event.unit == "bytes") sum_.events[0].name = request.shows_bytes ? "B" : megabytes;
  if (event.name == heap_event::allocations || event.name == "live_blocks")
    sum_.events[0].name = "objects";
  sum_.runs = like.runs;
}

void StackSum::add(Profile profile, size_t event, bool is_base) {
  estimate_stacks(profile, {event});
  sum_.events[0].inclusive_is_estimated |= profile.events[event].inclusive_is_estimated;
  const auto matching = [&](const std::optional<FunctionPattern>& pattern, bool if_none) {
    std::vector<bool> functions;
    for (const Function& function : profile.functions) {
      functions.push_back(pattern ? pattern->matches(function) : if_none);
    }
    return functions;
  };
  const std::vector<bool> focus = matching(request_.focus, true);
  const std::vector<bool> kept =
      kept_stacks(profile, focus, matching(request_.ignore, false), InlinedFrames::count);
  focus_has_matched_ |= std::ranges::count(focus, true) > 0;

  std::vector<LocationId> locations(profile.locations.size());
  std::vector<StackId> stacks;
  for (const StackNode& node : profile.stacks) {
    LocationId& location = locations[node.location.index];
    if (!location) location = copy_location(profile, profile.locations[node.location]);
    stacks.push_back(builder_.stack(node.caller ? stacks[node.caller.index] : StackId{}, location));
  }
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const uint32_t stack = profile.stack_costs.key(row).stack.index;
    const int64_t cost =
        static_cast<int64_t>(profile.stack_costs.values(row)[event]) * (is_base ? -1 : 1);
    whole_total_ += cost;
    if (kept[stack]) costs_[stacks[stack]] += cost;
  }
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
    if (sum_.modules[row.module].code.empty()) sum_.modules[row.module] = module;
  }
  return id = sum_.functions.add(std::move(row));
}

Profile StackSum::finish(bool allow_negative) {
  if (request_.focus && !focus_has_matched_) {
    fail("{}: no function in the profile matches", request_.focus->as_given());
  }
  if (allow_negative) sum_.events.push_back({"saved", sum_.events[0].unit, sum_.events[0].kind});
  uint64_t dropped = 0;
  for (const auto& [stack, cost] : costs_) {
    std::array<uint64_t, 2> parts{};
    parts[cost < 0 ? 1 : 0] = std::abs(cost);
    if (!allow_negative || request_.drop_negative) dropped += std::exchange(parts[1], 0);
    if (!any_cost(parts)) continue;
    const auto values = std::span(parts).first(sum_.events.size());
    builder_.add(SelfCost{sum_.stacks[stack].location}, values);
    builder_.add(StackCost{stack}, values);
  }
  if (dropped > 0) {
    const auto message =
        fmt::format("stacks that cost more in the base are left out ({} {})",
                    pprof_figure(sum_, static_cast<int64_t>(dropped)), unit_of(sum_));
    if (!request_.drop_negative) print_warning(message);
    add_note(sum_, message);
  }
  return std::move(sum_);
}

}  // namespace tally
