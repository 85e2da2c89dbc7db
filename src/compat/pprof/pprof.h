#pragma once

#include <string>
#include <vector>

namespace tally {

// The command that stands in for gperftools' pprof. Returns its exit status, or throws Error.
int pprof_main(const std::vector<std::string>& arguments);

}  // namespace tally
