#pragma once

#include <span>
#include <vector>

#include "collect/perf/event_names.h"
#include "collect/perf/perf_event.h"
#include "recording/events/kernel_groups.h"

namespace tally {

// One count per event, from the replies to reads of their kernel groups. Throws if one is
// malformed.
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
    std::vector<PerfEvent> leaders;  // of its kernel groups
    std::vector<PerfEvent> members;
  };

  void open_on(pid_t thread);

  std::vector<EventGroup> groups_;
  std::vector<OpenGroup> open_;
};

}  // namespace tally
