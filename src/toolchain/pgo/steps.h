#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/process.h"

namespace tally::pgo {

using Environment = std::map<std::string, std::string>;

struct Step {
  std::vector<std::string> command;
  Environment environment;  // added to ours
  std::string output;       // a file for standard output, which also silences input and errors
};

std::vector<std::string> shell(const std::string& command);
// The same command under `tally count`.
std::vector<std::string> counted(const std::string& command, const std::string& profile);

// Throws if the user interrupts it, so that the project is put back in order on the way out.
ExitStatus run_step(const Step& step);

// "exited with status 2" or "was killed by signal 11".
std::string ending_of(ExitStatus status);

}  // namespace tally::pgo
