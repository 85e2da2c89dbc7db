#pragma once

#include "profile/profile_builder.h"

namespace tally {

// Gives a function to each location in the running kernel. Returns false if the kernel hides its
// addresses, which leaves them all in one function.
bool name_kernel_functions(ProfileBuilder& builder);

}  // namespace tally
