#pragma once

#include <string>

#include "profile/profile.h"
#include "views/terminal.h"

namespace tally {

// The one screen that follows a recording: how the program ended, the totals, the notes, the top
// functions, and the `path` of the profile unless that is empty.
std::string render_summary(const Profile& profile, const std::string& path,
                           const Terminal& terminal);

}  // namespace tally
