#include "collect/count/arc_repair.h"

#include <algorithm>

#include "profile/markers.h"

namespace tally {

void repair_arcs(Profile& profile) {
  LocationId origin;
  if (has_generated_code(profile)) {
    ProfileBuilder builder(profile);
    origin = marker_location(builder, unseen_jumps_marker);
  }
  const size_t width = profile.events.size();
  const size_t arc_count = profile.arcs.size();
  const auto function_of = [&](LocationId location) {
    return profile.locations[location].function;
  };
  // For one thread at a time: self cost less inclusive cost, and a location of each function seen.
  std::vector<int64_t> shortfalls(profile.functions.size() * width);
  std::vector<LocationId> places(profile.functions.size());
  std::vector<FunctionId> seen;
  const auto add = [&](LocationId location, std::span<const uint64_t> values, int64_t sign) {
    const FunctionId function = function_of(location);
    if (!places[function.index]) {
      places[function.index] = location;
      seen.push_back(function);
    }
    for (size_t event = 0; event < width; ++event) {
      shortfalls[function.index * width + event] += sign * static_cast<int64_t>(values[event]);
    }
  };

  std::vector<uint64_t> missing(width);
  for (size_t row = 0, arc_row = 0; row < profile.self_costs.size();) {
    const ThreadId thread = profile.self_costs.key(row).thread;
    for (; arc_row < arc_count && profile.arcs.key(arc_row).thread == thread; ++arc_row) {
      const Arc& arc = profile.arcs.key(arc_row);
      if (arc.site && function_of(arc.site) == function_of(arc.callee))
        std::ranges::fill(profile.arcs.values(arc_row), 0);
      add(arc.callee, profile.arcs.values(arc_row), -1);
    }
    for (; row < profile.self_costs.size() && profile.self_costs.key(row).thread == thread; ++row) {
      add(profile.self_costs.key(row).location, profile.self_costs.values(row), 1);
    }
    for (const FunctionId function : std::exchange(seen, {})) {
      for (size_t event = 0; event < width; ++event) {
        missing[event] =
            std::max<int64_t>(std::exchange(shortfalls[function.index * width + event], 0), 0);
      }
      const LocationId place = std::exchange(places[function.index], {});
      if (std::ranges::any_of(missing, std::identity()))
        profile.arcs.add({origin, place, thread}, missing);
    }
  }
}

}  // namespace tally
