#pragma once

#include <span>

#include "collect/count/count_options.h"

namespace tally {

// The events of a count or sim profile, and how they follow from what the engine counts.
class CountEvents {
public:
  explicit CountEvents(const CountOptions& options);

  const std::vector<Event>& events() const { return events_; }
  // Those that must be equal for two profiles to compare.
  std::map<std::string, std::string> settings() const;

  // The options' own, with what the engine needs to estimate cycles too.
  recording::EngineSettings engine_settings() const;

  // The result lasts until the next call.
  std::span<const uint64_t> convert(std::span<const uint64_t> counted) {
    return options_.engine.simulates() ? convert_simulated(counted) : counted;
  }

private:
  std::span<const uint64_t> convert_simulated(std::span<const uint64_t> counted);

  const CountOptions& options_;
  std::vector<Event> events_;
  std::vector<recording::CountedEvent> sources_;
  std::vector<uint64_t> cycles_;  // for each source
  std::vector<uint64_t> values_;
};

}  // namespace tally
