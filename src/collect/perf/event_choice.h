#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collect/perf/event_names.h"
#include "profile/run.h"

namespace tally {

struct MissingEvent {
  EventRecipe recipe;
  std::string reason;
};

// The wanted events, parted into those that this user can count on this machine and the rest.
struct EventChoice {
  std::vector<EventGroup> groups;
  std::vector<MissingEvent> missing;
  bool leaves_out_kernel = false;  // for want of permission

  std::vector<EventRecipe> events() const;
  // A sentence for each cause, and one with the `tally sim` command that needs no counters.
  std::vector<std::string> explain_missing(const std::string& command_line) const;
  // Notes it if the kernel's share of the events is not counted.
  void note_counting_mode(Run& run) const;
};

EventChoice choose_countable(const std::vector<EventGroup>& wanted);

// The counters that the events are made of, in order.
std::vector<CounterCode> counters_of(std::span<const EventRecipe> events);

// 0 if the counters open as one group, or else the errno.
int try_counters(std::span<const CounterCode> codes);

}  // namespace tally
