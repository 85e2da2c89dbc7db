#pragma once

#include <cstdint>
#include <vector>

#include "analysis/costs.h"
#include "profile/profile.h"

namespace tally {

enum class InclusiveSource : uint8_t { none, arcs, stacks };

// Where each event's inclusive costs come from.
std::vector<InclusiveSource> inclusive_sources(const Profile& profile);

inline constexpr uint32_t no_group = UINT32_MAX;

// For each group, the cost of the stacks that have a frame in it. A stack counts once, however
// many such frames it has. `group_of_node` is indexed by stack id.
Costs inclusive_over_stacks(const Profile& profile, const std::vector<uint32_t>& group_of_node,
                            size_t groups);

}  // namespace tally
