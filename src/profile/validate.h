#pragma once

#include <string_view>

#include "profile/profile.h"

namespace tally {

// Throws, with `name` first, unless the profile keeps the model's promises: ids name rows that
// exist, only optional ids are none, parents precede their children, code ranges are sorted, and
// cost tables have one value per event.
void validate(std::string_view name, const Profile& profile);

}  // namespace tally
