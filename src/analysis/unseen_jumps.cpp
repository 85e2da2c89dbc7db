#include "analysis/unseen_jumps.h"

#include <map>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/selection.h"
#include "profile/markers.h"

namespace tally {
namespace {

// What came into one cycle of functions in one thread, less what it spent.
struct Imbalance {
  LocationId place;
  std::vector<uint64_t> values;  // modulo 2^64
};

std::map<std::pair<uint32_t, ThreadId>, Imbalance> find_imbalances(const Profile& profile) {
  const std::vector<uint32_t> cycles = CallGraph(profile).cycles();
  std::map<std::pair<uint32_t, ThreadId>, Imbalance> all;
  const auto add = [&](LocationId place, ThreadId thread, auto values, auto operation) {
    Imbalance& sum = all[{cycles[function_at(profile, place).index], thread}];
    if (!sum.place) sum = {place, std::vector<uint64_t>(values.size())};
    std::ranges::transform(sum.values, values, sum.values.begin(), operation);
  };
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const Arc& arc = profile.arcs.key(row);
    add(arc.callee, arc.thread, profile.arcs.values(row), std::plus());
    if (arc.site) add(arc.site, arc.thread, profile.arcs.values(row), std::minus());
  }
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const auto [location, thread] = profile.self_costs.key(row);
    add(location, thread, profile.self_costs.values(row), std::minus());
  }
  std::erase_if(all, [](const auto& entry) { return !any_cost(entry.second.values); });
  return all;
}

}  // namespace

void bridge_unseen_jumps(Profile& profile) {
  if (profile.arcs.empty() || !has_generated_code(profile)) return;
  const auto imbalances = find_imbalances(profile);
  if (imbalances.empty()) return;
  ProfileBuilder builder(profile);
  const LocationId bridge = marker_location(builder, unseen_jumps_marker);
  const std::vector<uint64_t> nothing(profile.events.size());
  for (const auto& [key, imbalance] : imbalances) {
    if (imbalance.place == bridge) continue;
    builder.add(Arc{imbalance.place, bridge, key.second}, nothing);
    builder.add(Arc{bridge, imbalance.place, key.second}, nothing);
  }
  for (Event& event : profile.events) event.inclusive_is_estimated = true;
  add_note(profile,
           "jumps between functions of generated code cannot be followed, so their inclusive costs "
           "are estimates");
}

}  // namespace tally
