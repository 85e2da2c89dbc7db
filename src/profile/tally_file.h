#pragma once

// The .tally file. docs/formats.md describes it, and file/tally.proto is its schema.

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace tally {

// Whether the bytes start as a .tally file of any version does, whole or not.
bool is_tally_file(std::string_view bytes);

std::string encode_profile(const Profile& profile);

// Throws one line that starts with `name`, or returns a profile that has passed `validate`.
Profile decode_profile(std::string_view name, std::string_view bytes);

}  // namespace tally
