#pragma once

// Why rows are addresses, and what to do about it.

#include <string>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Whether the function is known only by its module, or by its offset there.
bool is_nameless(const Profile& profile, const Function& function);

// A paragraph each for stripped and for generated code, if it holds a real share of the event. The
// first sentence says what is wrong, and the rest what would help.
std::vector<std::string> advice_on_nameless_code(const Profile& profile, size_t event);

}  // namespace tally
