#pragma once

// Whose the blocks of a named heap profile are.

#include <functional>
#include <set>

#include "profile/profile.h"

namespace tally {

// Moves the end of each stack out of the functions that only wrap an allocator, inlined or not, and
// makes the self costs those of the stacks.
void charge_callers_of(Profile& profile, const std::function<bool(const Function&)>& is_wrapper);

// For modules whose runtime cannot be asked to clean up: what it keeps for itself is no leak.
void forgive_runtime_blocks(Profile& profile, const std::set<ModuleId>& modules);

}  // namespace tally
