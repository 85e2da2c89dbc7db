#pragma once

#include "profile/profile.h"

namespace tally {

// A call into generated code costs all that ran until it returned, even in other functions that it
// jumped to. This joins the functions whose calls then do not add up into one cycle, through
// unseen_jumps_marker, and says that inclusive costs are estimates. It changes no measured cost.
void bridge_unseen_jumps(Profile& profile);

}  // namespace tally
