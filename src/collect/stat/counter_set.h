#pragma once

#include <span>
#include <vector>

#include "collect/perf/event_names.h"
#include "collect/perf/perf_event.h"

namespace tally {

// An event's count since its counters were opened, or between two readings.
struct EventCount {
  uint64_t raw = 0;
  uint64_t time_enabled = 0;
  uint64_t time_running = 0;

  uint64_t scaled() const { return scale_count(raw, time_enabled, time_running); }
  bool is_scaled() const { return time_running < time_enabled; }
  // Its counter never got a turn on the hardware, so nothing is known.
  bool is_unknown() const { return time_running == 0 && time_enabled > 0; }

  EventCount& operator+=(const EventCount& other);
  EventCount since(const EventCount& earlier) const;
};

// One count per event, from the kernel's reply to a read of the group. Throws if it is malformed.
std::vector<EventCount> decode_group_reply(const EventGroup& group,
                                           std::span<const uint64_t> reply);

// Counters that follow some threads, and the threads and children that those start.
class CounterSet {
public:
  // Counts the next program that this thread starts, from its exec.
  explicit CounterSet(std::vector<EventGroup> groups);
  // Counts a running process from now on.
  CounterSet(std::vector<EventGroup> groups, pid_t process);

  // One total per event, in the order of the groups.
  std::vector<EventCount> read() const;

private:
  struct OpenGroup {
    size_t index;
    std::vector<PerfEvent> members;
  };

  void open_on(pid_t thread);

  std::vector<EventGroup> groups_;
  std::vector<OpenGroup> open_;
};

}  // namespace tally
