#pragma once

#include <string>

#include "profile/profile_builder.h"

namespace tally {

// The kernel that was sampled, where that may not be the running one as it stands.
struct PastKernel {
  std::string build_id;  // empty if unknown
  std::string anchor;    // a symbol, and where it then was
  uint64_t anchor_address = 0;
};

// Gives a function to each location in the kernel: the running one if `past` is null. Returns false
// if its symbols are hidden or not at hand, which leaves them all in one function.
bool name_kernel_functions(ProfileBuilder& builder, const PastKernel* past);

}  // namespace tally
