#pragma once

#include <sys/types.h>

#include <ctime>
#include <map>
#include <unordered_map>

#include "profile/profile_builder.h"
#include "symbols/perf_map.h"

namespace tally {

// Names sampled addresses in generated code from the processes' perf maps. A program may use an
// address again and a map has no times, so each map is read as the samples come.
class GeneratedCode {
public:
  explicit GeneratedCode(ProfileBuilder& builder) : builder_(builder) {}

  // Samples must come in the order of their times.
  LocationId location_of(ModuleId module, pid_t process, uint64_t address, uint64_t time);
  // The sooner a sample is then added, the surer its name.
  bool follows_a_map() const { return follows_a_map_; }
  // Names the code whose line was written only after it ran.
  void finish();

private:
  struct Follower {
    PerfMapFile file;
    uint64_t read_at = 0;
    size_t first_new_line = 0;  // of that reading
    uint64_t written_until = 0;
    std::unordered_map<uint64_t, LocationId> unnamed;  // by address
  };

  Follower& follower_of(pid_t process);
  void read_more(Follower& follower);

  ProfileBuilder& builder_;
  std::time_t start_date_ = std::time(nullptr);
  std::map<pid_t, Follower> followers_;
  bool follows_a_map_ = false;
};

}  // namespace tally
