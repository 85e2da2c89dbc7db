#include "formats/callgrind/contexts.h"

#include <map>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/row_edits.h"
#include "base/error.h"
#include "formats/callgrind/cost_text.h"
#include "profile/profile_builder.h"

namespace tally::callgrind {
namespace {

// Replaces each frame's location by one in the function of its context.
void rename_frames(const Profile& profile, uint32_t depth, ProfileBuilder& builder) {
  const std::vector<uint32_t> functions = functions_of_nodes(profile);
  const std::vector<bool> outermost = outermost_nodes(profile, functions, profile.functions.size());
  std::vector<std::string> names(profile.functions.size());
  const auto name_at = [&](StackId node) -> const std::string& {
    std::string& name = names[functions[node.index]];
    if (name.empty()) name = full_name(profile.functions[{functions[node.index]}]);
    return name;
  };
  for (uint32_t node = 0; node < profile.stacks.size(); ++node) {
    Function context = profile.functions[{functions[node]}];
    context.symbol.clear();
    context.name = name_at({node}) + (outermost[node] ? "" : "'2");
    StackId caller = profile.stacks[{node}].caller;
    for (uint32_t level = 0; level < depth && caller; ++level) {
      context.name += "'" + name_at(caller);
      caller = profile.stacks[caller].caller;
    }
    Location location = profile.locations[profile.stacks[{node}].location];
    location.function = builder.function(context);
    builder.profile().stacks[{node}].location = builder.location(location);
  }
}

void share_calls(const Profile& profile, Profile& separated) {
  struct Calls {
    uint64_t count = 0;
    long double cost = 0;
    Rounder round;
  };
  std::map<std::pair<FunctionId, FunctionId>, Calls> calls;
  for (const CallGraph::Edge& edge : CallGraph(profile).edges) {
    calls[{edge.caller, edge.callee}].count = edge.calls;
  }
  const auto site_in = [](const Profile& in, const StackNode& node) {
    return node.caller ? in.stacks[node.caller].location : LocationId{};
  };
  const auto calls_at = [&](uint32_t index) -> Calls& {
    const StackNode& node = profile.stacks[{index}];
    return calls[{function_at(profile, site_in(profile, node)),
                  function_at(profile, node.location)}];
  };
  const Costs below = costs_below_nodes(profile);
  for (uint32_t node = 0; node < below.rows(); ++node) calls_at(node).cost += below[node][0];
  const std::vector<uint64_t> zeros(profile.events.size());
  for (uint32_t node = 0; node < below.rows(); ++node) {
    if (below[node][0] == 0) continue;
    Calls& shared = calls_at(node);
    const StackNode& frame = separated.stacks[{node}];
    const uint64_t count = shared.round(below[node][0] / shared.cost * shared.count);
    separated.arcs.add({site_in(separated, frame), frame.location, {}, count}, zeros);
  }
}

}  // namespace

Profile separate_callers(const Profile& profile, uint32_t depth) {
  if (profile.stack_costs.empty()) fail("separating callers needs a profile with stacks");
  Profile separated = profile;
  separated.self_costs = {};
  separated.arcs = {};
  separated.branches.clear();
  ProfileBuilder builder(separated);
  rename_frames(profile, depth, builder);
  for (size_t row = 0; row < separated.stack_costs.size(); ++row) {
    const LocationId leaf = separated.stacks[separated.stack_costs.key(row).stack].location;
    builder.add(SelfCost{leaf}, separated.stack_costs.values(row));
  }
  if (profile.has_call_counts) share_calls(profile, separated);
  return separated;
}

}  // namespace tally::callgrind
