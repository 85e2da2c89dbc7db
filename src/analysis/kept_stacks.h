#pragma once

#include <cstdint>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Whether a function is on a stack where it was inlined.
enum class InlinedFrames : uint8_t { pass_over, count };

// Whether each stack has a function of `focus` and none of `ignore`. Both are indexed by function.
std::vector<bool> kept_stacks(const Profile& profile, const std::vector<bool>& focus,
                              const std::vector<bool>& ignore, InlinedFrames inlined);

}  // namespace tally
