#include "analysis/inclusive.h"

namespace tally {

std::vector<InclusiveSource> inclusive_sources(const Profile& profile) {
  std::vector<InclusiveSource> sources(profile.events.size());
  for (size_t event = 0; event < sources.size(); ++event) {
    if (has_cost(profile.arcs, event)) sources[event] = InclusiveSource::arcs;
    if (has_cost(profile.stack_costs, event)) sources[event] = InclusiveSource::stacks;
  }

  // An event that never happened has inclusive costs too: they are all zero.
  const auto best = std::max_element(sources.begin(), sources.end());
  if (best == sources.end() || *best == InclusiveSource::none) return sources;
  if (std::find(sources.begin(), sources.end(), InclusiveSource::none) == sources.end()) {
    return sources;
  }
  const std::vector<uint64_t> totals = profile.totals();
  for (size_t event = 0; event < totals.size(); ++event) {
    if (totals[event] == 0) sources[event] = *best;
  }
  return sources;
}

std::vector<InclusiveSource> sources_of_calls(const Profile& profile) {
  std::vector<InclusiveSource> sources = inclusive_sources(profile);
  for (size_t event = 0; event < sources.size(); ++event) {
    if (profile.events[event].inclusive_is_estimated && has_cost(profile.arcs, event))
      sources[event] = InclusiveSource::arcs;
  }
  return sources;
}

std::vector<uint32_t> functions_of_nodes(const Profile& profile) {
  std::vector<uint32_t> functions;
  functions.reserve(profile.stacks.size());
  for (const StackNode& node : profile.stacks) {
    functions.push_back(profile.locations[node.location].function.index);
  }
  return functions;
}

Costs costs_below_nodes(const Profile& profile) {
  Costs below(profile.stacks.size(), profile.events.size());
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    below.add(profile.stack_costs.key(row).stack.index, profile.stack_costs.values(row));
  }
  for (uint32_t node = profile.stacks.size(); node-- > 0;) {
    const StackId caller = profile.stacks[StackId{node}].caller;
    if (caller) below.add(caller.index, below[node]);
  }
  return below;
}

std::vector<bool> outermost_nodes(const Profile& profile, const std::vector<uint32_t>& group_of,
                                  size_t groups) {
  const uint32_t nodes = profile.stacks.size();
  std::vector<StackId> first_callee(nodes);
  std::vector<StackId> next_sibling(nodes);
  StackId node;
  for (uint32_t index = 0; index < nodes; ++index) {
    const StackId caller = profile.stacks[StackId{index}].caller;
    next_sibling[index] = std::exchange(caller ? first_callee[caller.index] : node, {index});
  }

  std::vector<bool> outermost(nodes);
  std::vector<bool> on_stack(groups);
  while (node) {
    const uint32_t group = group_of[node.index];
    if (group != no_group && !on_stack[group]) on_stack[group] = outermost[node.index] = true;
    StackId next = first_callee[node.index];
    for (; node && !next; node = profile.stacks[node].caller) {
      if (outermost[node.index]) on_stack[group_of[node.index]] = false;
      next = next_sibling[node.index];
    }
    node = next;
  }
  return outermost;
}

Costs inclusive_over_stacks(const Profile& profile, const std::vector<uint32_t>& group_of,
                            size_t groups) {
  const Costs below = costs_below_nodes(profile);
  const std::vector<bool> outermost = outermost_nodes(profile, group_of, groups);
  Costs inclusive(groups, profile.events.size());
  for (size_t node = 0; node < outermost.size(); ++node) {
    if (outermost[node]) inclusive.add(group_of[node], below[node]);
  }
  return inclusive;
}

}  // namespace tally
