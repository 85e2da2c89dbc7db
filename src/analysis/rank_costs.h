#pragma once

#include <vector>

#include "profile/profile.h"

namespace tally {

// The costs of a profile of one rank, as spreads over just that rank, which merging then widens.
// Empty for any other profile.
std::vector<RankSpread> spreads_of_one_rank(const Profile& profile);

}  // namespace tally
