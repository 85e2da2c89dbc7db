#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collect/collected.h"
#include "collect/perf/event_choice.h"
#include "collect/stat/counter_set.h"

namespace tally {

using Nanoseconds = std::chrono::nanoseconds;

struct StatRequest {
  EventChoice events;
  std::vector<std::string> command;
  uint64_t runs = 1;
  // If not zero this is counted: until it ends, `command` ends, `duration` is over or a signal
  // tells tally to stop.
  pid_t process = 0;
  Nanoseconds duration{};  // zero for no limit

  std::optional<Nanoseconds> interval;
  // Gets the time since the start, and each event's count since the last call.
  std::function<void(Nanoseconds, const std::vector<EventCount>&)> on_interval;
};

// The profile is the mean of the runs, and its last event is the wall time.
Collected collect_stat(const StatRequest& request);

}  // namespace tally
