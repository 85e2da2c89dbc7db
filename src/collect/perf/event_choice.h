#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collect/perf/event_names.h"
#include "profile/run.h"
#include "recording/events/kernel_groups.h"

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
  std::vector<std::string> notes;  // on events that are counted otherwise than was asked

  std::vector<EventRecipe> events() const;
  // A sentence for each cause, and one with the `tally sim` command that needs no counters.
  std::vector<std::string> explain_missing(const std::string& command_line) const;
  // Adds the notes, and one if the kernel's share of the events is not counted.
  void note_counting_mode(Run& run) const;
};

EventChoice choose_countable(const std::vector<EventGroup>& wanted);

// Why events that can share a group cannot be on the hardware at once; nothing if they can.
std::optional<std::string> obstacle_to_group(std::span<const EventRecipe> events);

// Why a group that the kernel has accepted may get no turn, and what to do about it.
std::string explain_starvation();

}  // namespace tally
