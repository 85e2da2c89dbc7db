#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recording/events/event_recipe.h"

namespace tally::papi {

struct CountedEvent {
  EventRecipe recipe;
  bool is_instant = false;  // its value at the region's end, not its growth
};

// What PAPI's variables ask for, less what cannot be counted here.
struct Settings {
  bool is_disabled = false;
  std::vector<CountedEvent> events;
  bool is_multiplexed = false;  // the events do not fit on the hardware together
  std::string output_folder;
  bool prints_report = false;
  std::optional<unsigned long> rank;
  int64_t start_time = 0;  // nanoseconds since the epoch

  // The counters that are read together, in the order of the events.
  std::vector<std::vector<CounterCode>> groups() const;
};

Settings read_settings();

void print_warning(const std::string& text);

}  // namespace tally::papi
