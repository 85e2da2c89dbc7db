#pragma once

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "cli/options.h"
#include "collect/collected.h"

namespace tally {

// What every recording command does around its collector:
//
//   Recording recording("count", options);
//   options.parse(arguments);
//   recording.start(command);
//   recording.finish(count_program(...));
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

  // Fills in what the collector left empty in its Run, symbolizes, and makes the warnings notes.
  // With -q, which hides notes, they are printed.
  Profile complete(Collected&& collected);

  // Writes a complete profile, and prints the summary unless -q was given.
  void save(const Profile& profile) const;

  // Completes and writes the profile so far, to a path of its own.
  void save_snapshot(Collected&& snapshot, const std::string& path);

  // Completes and saves, then ends as the program did.
  [[noreturn]] void finish(Collected collected);

private:
  std::string collector_;
  std::string chosen_path_;
  bool quiet_ = false;
  std::string path_;
  std::vector<std::string> command_;
  std::set<std::string> mapped_files_;
  std::chrono::system_clock::time_point start_date_;
  std::chrono::steady_clock::time_point start_;
};

// What to name the profile of a running process after. Throws unless tally may inspect it.
std::string name_of_attached(uint64_t process);

}  // namespace tally
