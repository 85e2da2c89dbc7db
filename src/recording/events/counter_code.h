#pragma once

#include <linux/perf_event.h>

#include <cstdint>

namespace tally {

// What the kernel needs to know to count one thing.
struct CounterCode {
  uint64_t config = 0;
  uint64_t config1 = 0;
  uint64_t config2 = 0;
  uint32_t type = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool is_for_any_core = false;  // a raw code, to be given to every kind of core as it is
  bool operator==(const CounterCode&) const = default;

  bool counts_the_same_as(const CounterCode& other) const {
    return type == other.type && config == other.config && config1 == other.config1 &&
           config2 == other.config2;
  }

  void apply_to(perf_event_attr& attributes) const {
    attributes.size = sizeof attributes;
    attributes.type = type;
    attributes.config = config;
    attributes.config1 = config1;
    attributes.config2 = config2;
    attributes.exclude_user = exclude_user;
    attributes.exclude_kernel = exclude_kernel;
    attributes.exclude_hv = exclude_user || exclude_kernel;
  }
};

// The reply to a read of a group's leader is a header, then one count per member.
constexpr uint64_t group_read_format =
    PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

struct GroupHeader {
  uint64_t members = 0;
  uint64_t time_enabled = 0;
  uint64_t time_running = 0;  // less than time_enabled if the group took turns with others
};

// Extends a count to the time for which its counter was not on the hardware.
inline uint64_t scale_count(uint64_t count, uint64_t time_enabled, uint64_t time_running) {
  if (time_running == 0 || time_running >= time_enabled) return count;
  __extension__ using Wide = unsigned __int128;
  const Wide scaled = (Wide{count} * time_enabled + time_running / 2) / time_running;
  return scaled > UINT64_MAX ? UINT64_MAX : static_cast<uint64_t>(scaled);
}

}  // namespace tally
