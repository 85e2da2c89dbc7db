#pragma once

#include <cstdint>

namespace tally::profiler {

// The CPUPROFILE_ variables that say how to sample.
struct Settings {
  uint64_t frequency = 0;
  bool wall_time = false;
  bool per_thread = false;
  int signal = 0;  // 0 leaves the choice to the library

  static Settings from_environment();
  uint64_t period() const { return 1'000'000'000 / frequency; }
};

// The value of a variable that should be a number from 1 to `most`. It is 0 if the variable is not
// set or, with a warning, has another value.
uint64_t number_variable(const char* name, uint64_t most);

}  // namespace tally::profiler
