#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/process.h"
#include "profile/profile.h"
#include "symbols/naming.h"

namespace tally {

// What every collector returns.
struct Collected {
  Profile profile;  // of one run, and not yet symbolized
  Naming naming;
  std::optional<ExitStatus> status;  // of the command, if tally started one and it has ended
  // What the user should hear even without a summary. They are not yet among the run's notes.
  std::vector<std::string> warnings;
  std::set<std::string> mapped_files;  // as code, even if they are no binaries or never ran
};

}  // namespace tally
