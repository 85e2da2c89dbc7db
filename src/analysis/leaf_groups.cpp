#include "analysis/leaf_groups.h"

#include "analysis/costs.h"
#include "analysis/lookup.h"
#include "analysis/numbering.h"

namespace tally {

LeafGroups::LeafGroups(const Profile& profile, size_t event) {
  const auto leaf_of = [&](const StackCost& cost) { return profile.stacks[cost.stack].location; };
  std::vector<uint64_t> difference(profile.locations.size());
  bool has_threads = false;
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    difference[profile.self_costs.key(row).location.index] += profile.self_costs.values(row)[event];
  }
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const uint64_t value = profile.stack_costs.values(row)[event];
    difference[leaf_of(profile.stack_costs.key(row)).index] -= value;
    has_threads |= value != 0 && profile.stack_costs.key(row).thread;
  }
  are_instructions = !any_cost(difference);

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
