#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"
#include "cli/options.h"
#include "profile/profile.h"
#include "symbols/naming.h"

namespace tally {

// What every recording command does around its collector:
//
//   Recording recording("count", options);
//   options.parse(arguments);
//   recording.start(command);
//   ... run the program ...
//   recording.finish(profile, status);
class Recording {
public:
  // Adds -o and -q to the options.
  Recording(std::string collector, Options& options);

  // Settles the profile's path, checks that it can be written, and starts the clock. The default
  // path is PROGRAM.COLLECTOR.tally, with `name` for PROGRAM if it is given. Without a name, a
  // command that is empty or cannot be run is refused.
  void start(std::vector<std::string> command, const std::string& name = {});

  const std::string& path() const { return path_; }
  bool quiet() const { return quiet_; }
  // Whether -o was given.
  bool has_chosen_path() const { return !chosen_path_.empty(); }

  // Fills in what the collector left empty in the first Run, which is added if there is none, and
  // symbolizes. `status` is none if the program is still running.
  void complete(Profile& profile, std::optional<ExitStatus> status, const Naming& naming) const;

  // Completes and writes the profile, and prints the summary unless -q was given.
  void save(Profile& profile, std::optional<ExitStatus> status, const Naming& naming = {}) const;

  // Saves, then ends as the program did.
  [[noreturn]] void finish(Profile& profile, ExitStatus status, const Naming& naming = {}) const;

private:
  std::string collector_;
  std::string chosen_path_;
  bool quiet_ = false;
  std::string path_;
  std::vector<std::string> command_;
  std::chrono::system_clock::time_point start_date_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace tally
