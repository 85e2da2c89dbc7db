#pragma once

#include "collect/meter/measurements.h"
#include "collect/stat/stat.h"

namespace tally {

struct StatRun {
  std::vector<EventCount> counts;
  Nanoseconds wall_time{};
  std::optional<ExitStatus> status;
  Measurements regions;
  std::vector<MissingEvent> missing_in_regions;
};

StatRun watch_once(const StatRequest& request);

}  // namespace tally
