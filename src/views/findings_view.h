#pragma once

#include <string>

#include "analysis/findings.h"
#include "profile/profile.h"
#include "views/view_options.h"

namespace tally {

// "Where to look": at most so many findings in the main event. Empty if there is none.
std::string render_findings(const Profile& profile, const ViewOptions& options, size_t most = 5);

// Its title, its lines and its reasons.
std::string render_finding(const Profile& profile, const ViewOptions& options,
                           const Finding& finding);

}  // namespace tally
