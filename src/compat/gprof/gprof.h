#pragma once

#include <string>
#include <vector>

namespace tally {

// The gprof command. Returns its exit status, or throws Error.
int gprof_main(const std::vector<std::string>& arguments);

}  // namespace tally
