#pragma once

// What tally says on stderr. Only cli/ and compat/ may include this.

#include <string>

#include "base/error.h"

namespace tally {

// Prints text as it is. That nobody reads it does not end tally, which may have a profile to save.
void print_aside(const std::string& text);

// The commands' WarningHandler.
inline void print_warning(const std::string& warning) { print_message("warning: " + warning); }

}  // namespace tally
