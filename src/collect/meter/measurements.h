#pragma once

// What the region and probe libraries recorded, in tally's own memory and units.

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collect/meter/meter_memory.h"
#include "collect/perf/event_choice.h"
#include "collect/perf/event_names.h"
#include "profile/profile.h"

namespace tally {

// Costs are the wall time, and then one value for each of the events.
struct MeasuredScope {
  std::optional<std::string> region_name;  // none for a function
  uint32_t probe = 0;
  std::vector<uint64_t> self;
  uint64_t cut_short = 0;
  uint64_t stray_ends = 0;
  uint64_t open_at_end = 0;
  std::vector<CallDuration> durations;  // without their function
};

struct MeasuredEdge {
  std::optional<size_t> from;
  size_t to = 0;
  uint64_t entries = 0;
  std::vector<uint64_t> inclusive;
  meter::CallOrigin origin{};  // of a call
};

struct MeasuredThread {
  Process process;
  Thread thread;
  std::vector<MeasuredScope> scopes;
  std::vector<MeasuredEdge> edges;  // the one into a region precedes those out of it
};

struct Measurements {
  std::vector<MeasuredThread> threads;
  std::vector<std::string> event_names;
  std::set<std::string> scaled_events;
  std::vector<std::string> warnings;
};

// The first of the events whose counters one thread can have at once.
EventChoice events_for_scopes(const std::vector<EventRecipe>& events);

// Call it as soon as `program` has ended. `events` are those whose counters the memory was given.
Measurements read_measurements(const MeterMemory& memory, const std::vector<EventGroup>& events,
                               pid_t program);

// Adds rows for the processes and threads, and returns the threads' ids in order.
std::vector<ThreadId> add_measured_threads(Profile& profile, const Measurements& measurements);

constexpr const char* wall_time_name = "wall_time";
Event wall_time_event();

}  // namespace tally
