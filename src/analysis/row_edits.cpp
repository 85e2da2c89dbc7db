#include "analysis/row_edits.h"

#include "analysis/inclusive.h"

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

void prefer_arcs_to_coarse_stacks(Profile& profile) {
  const std::vector<InclusiveSource> sources = inclusive_sources(profile);
  for (size_t event = 0; event < sources.size() && !profile.arcs.empty(); ++event) {
    if (sources[event] != InclusiveSource::stacks || stacks_end_in_instructions(profile, event))
      continue;
    for (size_t row = 0; row < profile.stack_costs.size(); ++row)
      profile.stack_costs.values(row)[event] = 0;
  }
}

}  // namespace tally
