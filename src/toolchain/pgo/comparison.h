#pragma once

#include <string>
#include <vector>

namespace tally::pgo {

// The time after over the time before, with its 95% confidence interval.
struct TimeRatio {
  double estimate = 1;
  double low = 1;
  double high = 1;
};

// From two or more pairs of runs, each taken back to back so that both met the same machine.
TimeRatio compare_times(const std::vector<double>& before, const std::vector<double>& after);

// One sentence that claims a gain only if the whole interval shows one.
std::string verdict_on(const TimeRatio& ratio);

}  // namespace tally::pgo
