#pragma once

#include <string>

#include "profile/profile.h"
#include "views/view_options.h"

namespace tally {

// The most costly rows of `options.by`, without the header.
std::string render_table(const Profile& profile, const ViewOptions& options);

// The functions, and then the regions or the heap if there are any.
std::string render_overview(const Profile& profile, const ViewOptions& options);

}  // namespace tally
