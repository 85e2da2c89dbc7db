#pragma once

#include <vector>

#include "profile/profile.h"

namespace tally {

// Gives one row to each process and thread that did the same job in each of these runs. Their ids
// differ, so they are paired by their names and the order in which they started. Where the runs
// have different numbers of one name, those share a row with the id 0, and the result is false. The
// first run's ids are kept.
bool unite_same_threads(Profile& profile, const std::vector<RunId>& runs);

}  // namespace tally
