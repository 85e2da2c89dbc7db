#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"
#include "collect/perf/event_choice.h"
#include "collect/stat/counter_set.h"
#include "profile/profile.h"

namespace tally {

using Nanoseconds = std::chrono::nanoseconds;

struct StatRequest {
  EventChoice events;
  std::vector<std::string> command;
  uint64_t runs = 1;
  // If not zero this is counted: until it ends, `command` ends, `duration` is over or a signal
  // tells tally to stop.
  pid_t process = 0;
  std::optional<Nanoseconds> duration;

  std::optional<Nanoseconds> interval;
  // Gets the time since the start, and each event's count since the last call.
  std::function<void(Nanoseconds, const std::vector<EventCount>&)> on_interval;
};

struct StatResult {
  Profile profile;                   // the mean of the runs; its last event is the wall time
  std::optional<ExitStatus> status;  // of the command
  std::vector<std::string> warnings;
  // For each of the profile's events: the standard deviation over the mean, with several runs.
  std::vector<double> spreads;
  uint64_t runs = 0;
};

StatResult collect_stat(const StatRequest& request);

}  // namespace tally
