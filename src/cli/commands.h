#pragma once

#include "cli/options.h"

namespace tally {

// Each command is one file. It returns its exit status, or throws Error.

}  // namespace tally
