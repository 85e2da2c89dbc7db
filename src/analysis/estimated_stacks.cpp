#include "analysis/estimated_stacks.h"

#include <cmath>

#include "analysis/arc_flow.h"
#include "analysis/inclusive.h"
#include "analysis/numbering.h"
#include "profile/profile_builder.h"

namespace tally {
namespace {

// Walks from each function up to the roots, splitting its self cost on the way.
class StackEstimator {
public:
  StackEstimator(const ArcGraph& graph, Profile& target)
      : graph_(graph), builder_(target), first_row_(target.stack_costs.size()) {}

  void add_event(size_t event) {
    const ArcFlow flow(graph_, event);
    smallest_part_ = std::max<uint64_t>(1, totals_[event] / most_parts);
    owed_.assign(graph_.links.size(), 0);
    find_main_stacks(flow);
    const std::vector<LocationId> leaves = hottest_locations(event);
    for (uint32_t node = 0; node < leaves.size(); ++node) {
      if (leaves[node]) climb(flow, node, leaves[node], graph_.self[node][event]);
    }
  }

private:
  using Parts = std::vector<std::pair<uint32_t, uint64_t>>;
  static constexpr uint64_t most_parts = 20000;
  static constexpr size_t deepest = 200;

  std::vector<LocationId> hottest_locations(size_t event) const {
    const CostTable<SelfCost>& costs = graph_.profile.self_costs;
    std::vector<LocationId> hottest(graph_.nodes.size());
    std::vector<uint64_t> highest(graph_.nodes.size());
    for (size_t row = 0; row < costs.size(); ++row) {
      const uint32_t node = graph_.node_of_self_row[row];
      if (costs.values(row)[event] <= highest[node]) continue;
      highest[node] = costs.values(row)[event];
      hottest[node] = costs.key(row).location;
    }
    return hottest;
  }

  // Only a very deep stack needs them, so they are made when first asked for.
  void find_main_stacks(const ArcFlow& flow) {
    main_stacks_ = [this, &flow, stacks = std::vector<StackId>()](uint32_t wanted) mutable {
      if (!stacks.empty()) return stacks[wanted];
      stacks.resize(graph_.nodes.size());
      for (const uint32_t node : flow.order) {
        const ArcGraph::Link& link = graph_.links[std::ranges::max(
            graph_.nodes[node].links_in, {}, [&](uint32_t in) { return flow.shares[in]; })];
        if (link.site) stacks[node] = builder_.stack(stacks[link.caller], link.site);
      }
      return stacks[wanted];
    };
  }

  void climb(const ArcFlow& flow, uint32_t node, LocationId location, uint64_t cost) {
    const ThreadId thread = graph_.nodes[node].thread;
    frames_.push_back(location);
    if (frames_.size() == deepest) {
      add_stack(main_stacks_(node), thread, flow.event, cost);
    } else {
      for (const auto& [index, part] : split_cost(flow, node, cost)) {
        const ArcGraph::Link& link = graph_.links[index];
        if (link.site) climb(flow, link.caller, link.site, part);
        if (!link.site) add_stack({}, thread, flow.event, part);
      }
    }
    frames_.pop_back();
  }

  // A caller whose part is too small is owed it, and gets a later cost whole. So the number of
  // stacks is bounded, and small callers are not starved.
  Parts split_cost(const ArcFlow& flow, uint32_t node, uint64_t cost) {
    const std::vector<uint32_t>& links = graph_.nodes[node].links_in;
    for (const uint32_t link : links) owed_[link] += static_cast<double>(cost) * flow.shares[link];
    const uint32_t most_owed = std::ranges::max(
        links, {}, [&](uint32_t link) { return std::pair(flow.shares[link] > 0, owed_[link]); });

    Parts parts;
    for (const uint32_t link : links) {
      if (link == most_owed || owed_[link] + 0.5 < static_cast<double>(smallest_part_) ||
          owed_[link] + 0.5 >= static_cast<double>(cost)) {
        continue;
      }
      parts.emplace_back(link, static_cast<uint64_t>(std::round(owed_[link])));
      cost -= parts.back().second;
    }
    parts.emplace_back(most_owed, cost);
    for (const auto& [link, part] : parts) owed_[link] -= static_cast<double>(part);
    return parts;
  }

  // The rows are new ones, since those that were there may stand for timed samples.
  void add_stack(StackId stack, ThreadId thread, size_t event, uint64_t cost) {
    for (size_t frame = frames_.size(); frame-- > 0;) stack = builder_.stack(stack, frames_[frame]);
    CostTable<StackCost>& costs = builder_.profile().stack_costs;
    const auto [row, is_new] = rows_.number(pair_key(stack.index, thread.index));
    if (is_new) costs.add({stack, thread}, std::vector<uint64_t>(graph_.profile.events.size()));
    costs.values(first_row_ + row)[event] += cost;
  }

  const ArcGraph& graph_;
  const std::vector<uint64_t> totals_ = graph_.profile.totals();
  ProfileBuilder builder_;
  size_t first_row_;
  Numbering rows_;
  uint64_t smallest_part_ = 1;
  std::vector<double> owed_;  // for each link
  // The frames above a node, by way of the most costly call of each.
  std::function<StackId(uint32_t node)> main_stacks_;
  std::vector<LocationId> frames_;  // the innermost first
};

}  // namespace

bool estimate_stacks(const Profile& source, const std::vector<size_t>& events, Profile& target) {
  const std::vector<InclusiveSource> sources = inclusive_sources(source);
  const auto has_stacks = [&](size_t event) { return sources[event] == InclusiveSource::stacks; };
  if (std::ranges::all_of(events, has_stacks)) return false;

  const ArcGraph graph(source);
  StackEstimator estimator(graph, target);
  for (const size_t event : events) {
    if (has_stacks(event)) continue;
    estimator.add_event(event);
    if (!source.arcs.empty()) target.events[event].inclusive_is_estimated = true;
  }
  return true;
}

bool estimate_stacks(Profile& profile, const std::vector<size_t>& events) {
  return estimate_stacks(profile, events, profile);
}

}  // namespace tally
