#pragma once

// Rows of "path:line: message", as compilers print them and editors follow them.

#include <string>

#include "profile/profile.h"
#include "views/view_options.h"

namespace tally {

// The most costly rows of `options.by`, which is lines or functions.
std::string render_quickfix(const Profile& profile, const ViewOptions& options);

// The lines of the findings, the first of each with the reasons.
std::string render_quickfix_findings(const Profile& profile, const ViewOptions& options);

}  // namespace tally
