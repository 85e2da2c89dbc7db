#pragma once

#include "collect/meter/measurements.h"
#include "collect/stat/stat.h"

namespace tally {

struct StatRun {
  std::vector<EventCount> counts;
  Nanoseconds wall_time{};
  std::optional<ExitStatus> status;
  Measurements regions;
};

// Runs the request's command once.
StatRun watch_command(const StatRequest& request);
StatRun watch_process(const StatRequest& request);

}  // namespace tally
