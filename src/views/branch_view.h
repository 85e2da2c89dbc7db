#pragma once

#include <string>

#include "profile/profile.h"
#include "views/view_options.h"

namespace tally {

// The busiest conditional branches, those that mostly jump forward, and jumps with many targets.
std::string render_branches(const Profile& profile, const ViewOptions& options);

}  // namespace tally
