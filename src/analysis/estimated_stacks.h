#pragma once

#include <vector>

#include "profile/profile.h"

namespace tally {

// Gives stacks to those of `events` that have none, for flame graphs and formats made of stacks,
// and marks their inclusive costs as estimated unless there are no calls to go by. Each function's
// self cost is shared among its callers as ArcFlow has it, so self costs and totals stay exact.
// Returns whether there was such an event.
bool estimate_stacks(Profile& profile, const std::vector<size_t>& events);

// The same, but the stacks go to another profile that has the same events, locations and stacks.
bool estimate_stacks(const Profile& source, const std::vector<size_t>& events, Profile& target);

}  // namespace tally
