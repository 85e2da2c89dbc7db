#include "analysis/function_tree.h"

#include <algorithm>
#include <unordered_map>

#include "analysis/estimated_stacks.h"
#include "analysis/inclusive.h"

namespace tally {
namespace {

ContextTree contexts_of(const Profile& profile, size_t event, const std::vector<bool>& skipped) {
  if (inclusive_sources(profile)[event] == InclusiveSource::stacks)
    return ContextTree(profile, skipped, true);
  Profile estimated{
      .events = profile.events, .locations = profile.locations, .stacks = profile.stacks};
  estimate_stacks(profile, {event}, estimated);
  return ContextTree(estimated, skipped, true);
}

}  // namespace

FunctionTree::FunctionTree(const Profile& profile, size_t event, TreeDirection direction,
                           const std::vector<bool>& skipped)
    : event_(event),
      direction_(direction),
      is_estimate_(!profile.arcs.empty() &&
                   inclusive_sources(profile)[event] != InclusiveSource::stacks),
      skipped_(skipped),
      // In a bottom-up tree every function keeps its self cost.
      contexts_(contexts_of(profile, event,
                            direction == TreeDirection::top_down ? skipped : std::vector<bool>())),
      nodes_{{.cost = contexts_.inclusive[0][event], .has_children = true}},
      growth_(1) {
  if (direction == TreeDirection::top_down) {
    growth_[root].trails.emplace_back();
    return;
  }
  for (uint32_t context = 1; context < contexts_.nodes.size(); ++context) {
    const uint64_t self = contexts_.self[context][event];
    if (self > 0) growth_[root].trails.push_back({context, self});
  }
}

std::vector<uint32_t> FunctionTree::children(uint32_t node) {
  const std::vector<Trail> trails = std::exchange(growth_[node].trails, {});
  if (trails.empty()) return growth_[node].children;
  if (direction_ == TreeDirection::top_down) {
    add_callees(node, trails[0].context);
  } else {
    add_callers(node, trails);
  }
  std::ranges::stable_sort(growth_[node].children, std::greater<>(),
                           [&](uint32_t child) { return nodes_[child].cost; });
  return growth_[node].children;
}

void FunctionTree::add_callees(uint32_t parent, uint32_t context) {
  for (const uint32_t callee : contexts_.nodes[context].children) {
    if (contexts_.inclusive[callee][event_] == 0) continue;
    const uint32_t child = add(contexts_.nodes[callee].function, parent);
    Node& node = nodes_[child];
    node.cost = contexts_.inclusive[callee][event_];
    node.self = contexts_.self[callee][event_];
    node.has_children = node.cost > node.self;
    growth_[child].trails.push_back({callee, node.cost});
  }
}

void FunctionTree::add_callers(uint32_t parent, const std::vector<Trail>& trails) {
  std::unordered_map<FunctionId, uint32_t> children;
  for (const auto [context, cost] : trails) {
    const ContextTree::Node& frame = contexts_.nodes[context];
    const auto [entry, is_new] = children.try_emplace(frame.function);
    if (is_new) entry->second = add(frame.function, parent);
    Node& node = nodes_[entry->second];
    node.cost += cost;
    uint32_t caller = frame.parent;
    while (caller != 0 && !skipped_.empty() && skipped_[contexts_.nodes[caller].function.index])
      caller = contexts_.nodes[caller].parent;
    if (caller == 0 || node.depth > farthest_caller) continue;
    node.has_children = true;
    growth_[entry->second].trails.push_back({caller, cost});
  }
}

uint32_t FunctionTree::add(FunctionId function, uint32_t parent) {
  const auto index = static_cast<uint32_t>(nodes_.size());
  nodes_.push_back({function, parent, nodes_[parent].depth + 1});
  growth_.emplace_back();
  growth_[parent].children.push_back(index);
  return index;
}

}  // namespace tally
