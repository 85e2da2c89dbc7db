#pragma once

#include <sys/types.h>

#include <ctime>
#include <map>
#include <unordered_map>

#include "collect/sample/process_table.h"
#include "profile/profile_builder.h"
#include "symbols/jitdump.h"
#include "symbols/perf_map.h"

namespace tally {

// Names sampled addresses in generated code from the processes' jitdump files or perf maps. A
// program may use an address again and a map has no times, so each map is read as the samples come.
class GeneratedCode {
public:
  // `past` is null while the processes run.
  GeneratedCode(ProfileBuilder& builder, const ProcessTable& processes, const PastRun* past)
      : builder_(builder), processes_(processes), past_(past) {}

  // Samples must come in the order of their times.
  LocationId location_of(ModuleId module, pid_t process, uint64_t address, uint64_t time);
  // The sooner a sample is then added, the surer its name.
  bool follows_a_map() const { return follows_a_map_; }
  // Names the code whose line was written only after it ran.
  void finish();

private:
  // An address that waits for its name, and when it was sampled.
  struct Unnamed {
    uint64_t address = 0;
    LocationId location;
    uint64_t first_time = 0;
    uint64_t last_time = 0;
  };
  struct Follower {
    PerfMapFile file;
    uint64_t read_at = 0;
    size_t first_new_line = 0;  // of that reading
    uint64_t written_until = 0;
    Descriptor dump_file{-1};
    uint64_t dump_offset = 0;
    Jitdump dump;
    std::unordered_map<uint64_t, Unnamed> unnamed;  // by address
  };

  Follower& follower_of(pid_t process);
  void read_more(Follower& follower, pid_t process);
  bool read_more_of_dump(Follower& follower, pid_t process);
  std::optional<Function> function_at(Follower& follower, uint64_t address, uint64_t time);
  bool trusts_times(const Jitdump& dump) const;
  void name_waiting(Follower& follower, bool has_ended);

  ProfileBuilder& builder_;
  const ProcessTable& processes_;
  const PastRun* past_;
  std::time_t start_date_ = std::time(nullptr);
  std::map<pid_t, Follower> followers_;
  bool follows_a_map_ = false;
};

}  // namespace tally
