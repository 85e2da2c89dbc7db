#pragma once

// The files that a run needs, which no output of tally's may replace, under any name or link.

#include <set>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Throws if `output` is the program, or any file among its arguments but an earlier profile.
void check_spares_command(const std::string& output, const std::vector<std::string>& command);

// Throws if `output` is a module of the profile, one of `mapped_files`, or the program or script of
// one of the profile's processes.
void check_spares_code(const std::string& output, const Profile& profile,
                       const std::set<std::string>& mapped_files = {});

}  // namespace tally
