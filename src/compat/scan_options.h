#pragma once

#include <getopt.h>

#include <string>
#include <vector>

namespace tally {

struct ScannedOption {
  static constexpr int operand = 1;

  int letter = operand;
  std::string value;
};

// The options and operands in their order, by getopt's rules, which the older tools follow: "-ps",
// "-Idir" and "-pNAME" all work. Throws for a mistake. `command` is for messages.
std::vector<ScannedOption> scan_options(const std::string& command,
                                        const std::vector<std::string>& arguments,
                                        const std::string& letters, std::vector<option> long_names);

}  // namespace tally
