#pragma once

// What tally says on stderr. Only cli/ and compat/ may include this.

#include <string>

#include "base/error.h"

namespace tally {

// The commands' WarningHandler.
inline void print_warning(const std::string& warning) { print_message("warning: " + warning); }

}  // namespace tally
