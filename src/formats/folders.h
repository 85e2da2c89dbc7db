#pragma once

#include <string>
#include <vector>

#include "base/warnings.h"

namespace tally {

// The profiles in and below a folder, sorted. Whatever else is there is told to `warn`. Throws if
// there are none.
std::vector<std::string> profiles_in_folder(const std::string& folder, const WarningHandler& warn);

}  // namespace tally
