#pragma once

// Samples the CPU time of the process. All profiled modules share one timer and one handler.

#include <cstddef>
#include <cstdint>

#include "runtime/compiled/common/this_module.h"

namespace tally::compiled {

inline constexpr uint32_t samples_per_second = 100;
inline constexpr size_t bytes_per_bin = 2;

// The samples in this module's code.
struct TimeHistogram {
  uintptr_t start = 0;
  size_t bins = 0;
  uint32_t* samples = nullptr;
};

void start_sampling(const ThisModule& module);
// In a forked child: forgets the samples, and starts the timer again.
void restart_sampling();
void pause_sampling(bool is_paused);
// Leaves the timer to the other modules, if there are any.
TimeHistogram stop_sampling();

}  // namespace tally::compiled
