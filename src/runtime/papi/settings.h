#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/papi/counters.h"

namespace tally::papi {

// What PAPI's variables ask for, less what cannot be counted here.
struct Settings {
  bool is_disabled = false;
  std::vector<CountedEvent> events;
  std::vector<bool> is_instant;  // for each: its value at a region's end, not its growth
  bool is_multiplexed = false;   // the events do not fit on the hardware together
  std::string output_folder;
  bool prints_report = false;
  std::optional<unsigned long> rank;
  int64_t start_time = 0;  // nanoseconds since the epoch
};

Settings read_settings();

void print_warning(const std::string& text);

}  // namespace tally::papi
