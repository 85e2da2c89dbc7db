#pragma once

// From events that are to be counted together to what the kernel must be asked for, and back.

#include <chrono>
#include <span>
#include <vector>

#include "recording/events/core_kinds.h"
#include "recording/events/event_recipe.h"

namespace tally {

struct KernelGroup {
  std::vector<CounterCode> codes;
  // The first so many belong to no event: the leader that top-down events need, or a counter that
  // only tells how long the thread was on cores where the events have no place.
  size_t helpers = 0;
  const CoreKind* cores = nullptr;  // null for all

  size_t reply_words() const { return sizeof(GroupHeader) / sizeof(uint64_t) + codes.size(); }
};

// Software events stay apart from the hardware's, so that they count even while that is busy.
bool can_share_group(const EventRecipe& one, const EventRecipe& other);

// Intel's top-down events count only in a group that the event `slots` leads.
bool is_top_down(const EventRecipe& event);
bool is_slots(const EventRecipe& event);

// One for each kind of core that counts the events, all of which can share a group.
std::vector<KernelGroup> kernel_groups_of(std::span<const EventRecipe> events);

// Whether its count covers the time on every core.
bool is_on_all_cores(const EventRecipe& event);

// What try_group gives for a group that opens, but does not fit beside what others hold.
constexpr int never_runs = -1;

// Runs the group on this thread. Gives 0, or the errno of a refusal, or `never_runs`.
int try_group(const KernelGroup& group, std::chrono::milliseconds patience);

// An event's count since its counters were opened, or between two readings.
struct EventCount {
  uint64_t raw = 0;
  uint64_t time_enabled = 0;
  uint64_t time_running = 0;
  bool is_joined = false;  // from several groups, whose times are taken a moment apart

  uint64_t scaled() const {
    return is_scaled() ? scale_count(raw, time_enabled, time_running) : raw;
  }
  bool is_scaled() const {
    return time_running + (is_joined ? time_enabled / 200 : 0) < time_enabled;
  }
  // Its counter never got a turn on the hardware, so nothing is known.
  bool is_unknown() const { return time_running == 0 && time_enabled > 0; }

  EventCount& operator+=(const EventCount& other);
  EventCount since(const EventCount& earlier) const;
};

// The count of `events[index]`. `replies` has the kernel's reply for each of their groups in turn,
// or its growth. The counts of the kinds of core are added before any scaling.
EventCount count_in(std::span<const uint64_t> replies, std::span<const KernelGroup> groups,
                    std::span<const EventRecipe> events, size_t index);

}  // namespace tally
