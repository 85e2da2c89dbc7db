#pragma once

#include <string>

#include "profile/profile.h"
#include "views/view_options.h"

namespace tally {

// Every function with every event, whatever the options' limit, and the rows of `options.by`.
std::string render_json(const Profile& profile, const ViewOptions& options);

}  // namespace tally
