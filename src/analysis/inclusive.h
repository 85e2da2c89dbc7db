#pragma once

#include <cstdint>
#include <vector>

#include "analysis/costs.h"
#include "profile/profile.h"

namespace tally {

enum class InclusiveSource : uint8_t { none, arcs, stacks };

// Where each event's inclusive costs come from.
std::vector<InclusiveSource> inclusive_sources(const Profile& profile);

// Where the costs of single calls are best taken from. It differs for stacks that are only
// estimates, beside arcs that were counted.
std::vector<InclusiveSource> sources_of_calls(const Profile& profile);

// Below, a node is a row of Profile::stacks, and `group_of` is indexed by its id.
inline constexpr uint32_t no_group = UINT32_MAX;

// The grouping of nodes by the index of their function.
std::vector<uint32_t> functions_of_nodes(const Profile& profile);

// The cost of the stacks that pass through or end in each node.
Costs costs_below_nodes(const Profile& profile);

// Whether each node is the outermost one of its group on its stack.
std::vector<bool> outermost_nodes(const Profile& profile, const std::vector<uint32_t>& group_of,
                                  size_t groups);

// For each group, the cost of the stacks that have a frame in it. A stack counts once, however
// many such frames it has.
Costs inclusive_over_stacks(const Profile& profile, const std::vector<uint32_t>& group_of,
                            size_t groups);

}  // namespace tally
