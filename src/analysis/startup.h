#pragma once

#include <vector>

#include "analysis/function_costs.h"
#include "profile/profile.h"

namespace tally {

// For each function, whether it is a frame of the loader or of a language's runtime that only
// leads to `main` or to a thread's function, and costs next to nothing itself.
std::vector<bool> startup_frames(const Profile& profile, const FunctionCosts& costs);

}  // namespace tally
