#pragma once

// Costs are whole numbers, but the counts of folded stacks need not be. Such a profile's main event
// is in millionths of a sample, and its `samples` are rounded.

#include <cstdint>
#include <string_view>

#include "profile/profile.h"

namespace tally {

constexpr std::string_view microsamples_event = "microsamples";
constexpr uint64_t microsamples_per_sample = 1'000'000;

// If `other` has fractions and `profile` only whole samples, gives it the same events, so that the
// two can be summed or compared. Returns whether it did. `name` is for messages.
bool match_fractions(std::string_view name, Profile& profile, const Profile& other);

}  // namespace tally
