#pragma once

#include <string>
#include <vector>

namespace tally {

// The lprof command. Returns its exit status, or throws Error.
int lprof_main(const std::vector<std::string>& arguments);

}  // namespace tally
