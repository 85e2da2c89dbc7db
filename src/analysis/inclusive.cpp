#include "analysis/inclusive.h"

namespace tally {
namespace {

template <typename Key>
void mark_source(const CostTable<Key>& table, InclusiveSource source,
                 std::vector<InclusiveSource>& sources) {
  for (size_t event = 0; event < table.width(); ++event) {
    for (size_t row = 0; row < table.size() && sources[event] != source; ++row) {
      if (table.values(row)[event] != 0) sources[event] = source;
    }
  }
}

// Whether each node is the outermost one of its group on its stack.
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

}  // namespace

std::vector<InclusiveSource> inclusive_sources(const Profile& profile) {
  std::vector<InclusiveSource> sources(profile.events.size());
  mark_source(profile.arcs, InclusiveSource::arcs, sources);
  mark_source(profile.stack_costs, InclusiveSource::stacks, sources);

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

Costs inclusive_over_stacks(const Profile& profile, const std::vector<uint32_t>& group_of_node,
                            size_t groups) {
  Costs below(profile.stacks.size(), profile.events.size());
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const StackId stack = profile.stack_costs.key(row).stack;
    if (stack) below.add(stack.index, profile.stack_costs.values(row));
  }
  const std::vector<bool> outermost = outermost_nodes(profile, group_of_node, groups);
  Costs inclusive(groups, profile.events.size());
  for (uint32_t node = profile.stacks.size(); node-- > 0;) {
    const StackId caller = profile.stacks[StackId{node}].caller;
    if (caller) below.add(caller.index, below[node]);
    if (outermost[node]) inclusive.add(group_of_node[node], below[node]);
  }
  return inclusive;
}

}  // namespace tally
