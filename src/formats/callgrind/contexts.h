#pragma once

#include <cstdint>

#include "profile/profile.h"

namespace tally::callgrind {

// The profile with a function such as "f'caller'caller's caller" for each context of up to `depth`
// callers, and "f'2'caller" within recursion. Its costs are those of the stacks. The calls of one
// function by another are shared among their contexts by cost.
Profile separate_callers(const Profile& profile, uint32_t depth);

}  // namespace tally::callgrind
