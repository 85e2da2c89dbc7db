#pragma once

#include "profile/profile.h"

namespace tally {

// Callgrind's name for the bytes that an instruction fetched into D1 and that nothing then used.
constexpr const char* unused_bytes_event = "SpLoss1";

// Adds that event to a symbolized profile that has data costs and no stacks. Its inclusive costs
// are estimates: a function's callers share it as they share the function's misses.
void add_unused_bytes(Profile& profile);

}  // namespace tally
