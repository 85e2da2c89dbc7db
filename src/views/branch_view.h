#pragma once

#include <map>
#include <string>

#include "profile/profile.h"
#include "views/view_options.h"

namespace tally {

// The busiest conditional branches, those that mostly jump forward, and jumps with many targets.
std::string render_branches(const Profile& profile, const ViewOptions& options);

// For each file and line, how often each of its conditional branches was taken: "12.5% 100%".
std::map<std::pair<FileId, uint32_t>, std::string> probabilities_by_line(const Profile& profile);

}  // namespace tally
