#pragma once

#include "profile/profile.h"
#include "views/view_options.h"

namespace tally::browse {

// Shows the profile on the terminal until the user quits. It must not yet have been charged to the
// user's own code, since that can be switched off again.
void run_browser(Profile profile, ViewOptions options, bool starts_with_own_code);

}  // namespace tally::browse
