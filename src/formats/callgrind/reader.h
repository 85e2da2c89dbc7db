#pragma once

#include <string_view>

#include "profile/profile.h"

namespace tally {

// Cachegrind's format is a subset of Callgrind's, so these serve both.
bool is_callgrind_file(std::string_view bytes);
bool resembles_callgrind_file(std::string_view bytes);
Profile read_callgrind(std::string_view name, std::string_view bytes);

}  // namespace tally
