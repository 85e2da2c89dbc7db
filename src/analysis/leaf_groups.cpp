#include "analysis/leaf_groups.h"

#include "analysis/costs.h"
#include "analysis/lookup.h"
#include "analysis/numbering.h"

namespace tally {

bool stacks_end_in_instructions(const Profile& profile, size_t event) {
  std::vector<uint64_t> difference(profile.locations.size());
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    difference[profile.self_costs.key(row).location.index] += profile.self_costs.values(row)[event];
  }
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const LocationId leaf = profile.stacks[profile.stack_costs.key(row).stack].location;
    difference[leaf.index] -= profile.stack_costs.values(row)[event];
  }
  return !any_cost(difference);
}

LeafGroups::LeafGroups(const Profile& profile, size_t event)
    : are_instructions(stacks_end_in_instructions(profile, event)) {
  const auto leaf_of = [&](const StackCost& cost) { return profile.stacks[cost.stack].location; };
  bool has_threads = false;
  for (size_t row = 0; row < profile.stack_costs.size(); ++row)
    has_threads |=
        profile.stack_costs.values(row)[event] != 0 && profile.stack_costs.key(row).thread;

  Numbering numbers;
  const auto group_of = [&](LocationId location, ThreadId thread) {
    const uint32_t place = are_instructions ? location.index : function_at(profile, location).index;
    return numbers.number(pair_key(place, has_threads ? thread.index : 0)).first;
  };
  for (const SelfCost& cost : profile.self_costs.keys())
    of_self_row.push_back(group_of(cost.location, cost.thread));
  for (const StackCost& cost : profile.stack_costs.keys())
    of_stack_row.push_back(group_of(leaf_of(cost), cost.thread));
  size = numbers.size();
}

}  // namespace tally
