#pragma once

#include "profile/profile.h"

namespace tally {

// A function that ends by jumping to another leaves no frame for a sampler to see. This puts such
// frames back into the stacks where the counted calls prove them, and moves each caller's frame to
// its counted call instruction. Returns false if the calls allow several chains in some stack.
bool restore_tail_callers(Profile& profile);

}  // namespace tally
