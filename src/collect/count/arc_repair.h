#pragma once

#include "profile/profile.h"

namespace tally {

// The engine knows a function by the address that was called, and the symbols by its bounds. Where
// those differ, this makes a symbolized profile's arcs agree with the symbols: a call within a
// function is never its outermost activation, and code that was reached without a call (a PLT stub,
// a jump into another function's middle) gets an arc from nowhere or from the unseen jumps, so
// that no function's inclusive cost is below its own. The rows of each thread must follow each
// other.
void repair_arcs(Profile& profile);

}  // namespace tally
