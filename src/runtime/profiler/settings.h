#pragma once

#include <cstdint>

namespace tally::profiler {

// The CPUPROFILE_ variables that say how to sample.
struct Settings {
  uint64_t frequency = 0;
  bool wall_time = false;
  bool per_thread = false;
  int signal = 0;         // 0 leaves the choice to the library
  int toggle_signal = 0;  // starts and stops the profile that CPUPROFILE names

  static Settings from_environment();
  uint64_t period() const { return 1'000'000'000 / frequency; }
};

}  // namespace tally::profiler
