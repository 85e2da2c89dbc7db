#include "analysis/estimated_stacks.h"

#include <cmath>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "profile/profile_builder.h"

namespace tally {
namespace {

// Walks from each function up to the roots, splitting its self cost on the way.
class StackEstimator {
public:
  StackEstimator(ProfileBuilder& builder, const CallGraph& graph, size_t event)
      : builder_(builder),
        graph_(graph),
        event_(event),
        smallest_part_(std::max<uint64_t>(1, graph.functions.totals[event] / most_parts)),
        main_callers_(graph.main_callers(event)),
        owed_(graph.edges.size()),
        on_path_(graph.callers.size()),
        values_(graph.edge_costs.events()) {}

  void climb(FunctionId function, LocationId location, uint64_t cost) {
    frames_.push_back(location);
    on_path_[function.index] = true;
    const Parts parts = frames_.size() < deepest ? split_cost(function, cost) : Parts();
    if (parts.empty()) add_stack(main_callers_[function.index], cost);
    for (const auto& [edge, part] : parts) {
      const CallGraph::Edge& call = graph_.edges[edge];
      if (call.caller) {
        climb(call.caller, call.site, part);
      } else {
        add_stack(CallGraph::no_edge, part);
      }
    }
    on_path_[function.index] = false;
    frames_.pop_back();
  }

private:
  using Parts = std::vector<std::pair<uint32_t, uint64_t>>;
  static constexpr uint64_t most_parts = 20000;
  static constexpr size_t deepest = 200;

  // A caller whose part is too small is owed it, and gets a later cost whole. So the number of
  // stacks is bounded, and small callers are not starved.
  Parts split_cost(FunctionId function, uint64_t cost) {
    std::vector<uint32_t> usable;
    double sum = 0;
    for (const uint32_t edge : graph_.callers[function.index]) {
      const FunctionId caller = graph_.edges[edge].caller;
      if (weight(edge) == 0 || (caller && on_path_[caller.index])) continue;
      usable.push_back(edge);
      sum += weight(edge);
    }
    if (usable.empty()) return {};
    for (const uint32_t edge : usable)
      owed_[edge] += static_cast<double>(cost) * weight(edge) / sum;
    const uint32_t most_owed =
        std::ranges::max(usable, {}, [&](uint32_t edge) { return owed_[edge]; });

    Parts parts;
    for (const uint32_t edge : usable) {
      if (edge == most_owed || owed_[edge] + 0.5 < static_cast<double>(smallest_part_)) continue;
      const auto part = static_cast<uint64_t>(std::llround(owed_[edge]));
      if (part >= cost) continue;
      parts.emplace_back(edge, part);
      cost -= part;
    }
    parts.emplace_back(most_owed, cost);
    for (const auto& [edge, part] : parts) owed_[edge] -= static_cast<double>(part);
    return parts;
  }

  double weight(uint32_t edge) const {
    return static_cast<double>(graph_.edge_costs[edge][event_]);
  }

  // From `edge` on, the stack follows the main callers.
  void add_stack(uint32_t edge, uint64_t cost) {
    std::vector<LocationId> frames = frames_;
    for (; edge != CallGraph::no_edge; edge = main_callers_[graph_.edges[edge].caller.index]) {
      frames.push_back(graph_.edges[edge].site);
    }
    StackId stack;
    for (size_t frame = frames.size(); frame-- > 0;) stack = builder_.stack(stack, frames[frame]);
    values_[event_] = cost;
    builder_.add(StackCost{stack}, values_);
  }

  ProfileBuilder& builder_;
  const CallGraph& graph_;
  size_t event_;
  uint64_t smallest_part_;
  std::vector<uint32_t> main_callers_;
  std::vector<double> owed_;  // for each edge
  std::vector<bool> on_path_;
  std::vector<LocationId> frames_;  // the innermost first
  std::vector<uint64_t> values_;
};

// The most costly location of each function.
std::vector<LocationId> hottest_locations(const Profile& profile, size_t event) {
  std::vector<LocationId> hottest(profile.functions.size());
  std::vector<uint64_t> highest(profile.functions.size());
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const LocationId location = profile.self_costs.key(row).location;
    const uint32_t function = function_at(profile, location).index;
    if (profile.self_costs.values(row)[event] <= highest[function]) continue;
    highest[function] = profile.self_costs.values(row)[event];
    hottest[function] = location;
  }
  return hottest;
}

}  // namespace

bool estimate_stacks(Profile& profile, const std::vector<size_t>& events) {
  const std::vector<InclusiveSource> sources = inclusive_sources(profile);
  const auto has_stacks = [&](size_t event) { return sources[event] == InclusiveSource::stacks; };
  if (std::ranges::all_of(events, has_stacks)) return false;

  const CallGraph graph(profile);
  ProfileBuilder builder(profile);
  for (const size_t event : events) {
    if (has_stacks(event)) continue;
    StackEstimator estimator(builder, graph, event);
    const std::vector<LocationId> leaves = hottest_locations(profile, event);
    for (uint32_t function = 0; function < leaves.size(); ++function) {
      const uint64_t self = graph.functions.self[function][event];
      if (self > 0) estimator.climb({function}, leaves[function], self);
    }
    if (!graph.edges.empty()) profile.events[event].inclusive_is_estimated = true;
  }
  return true;
}

}  // namespace tally
