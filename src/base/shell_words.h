#pragma once

#include <string>
#include <vector>

namespace tally {

// The words, quoted where a shell would need it.
std::string command_line(const std::vector<std::string>& words);

}  // namespace tally
