#pragma once

// Charges an access to a part of an object, when translated code cannot do so by itself.

#include "engine/data/sharing.h"

namespace tally::engine {

// std::popcount would be a call, in a build for any x86-64.
inline uint64_t count_bits(uint64_t bits) {
  asm("popcnt %0, %0" : "+r"(bits) : : "cc");
  return bits;
}

struct Charge {
  Slot site;
  uint64_t address;
  uint64_t size;   // of each
  uint64_t count;  // of accesses, one after another, upwards; if several, within one line
  bool is_write;
  bool modifies;
  uint8_t missed_levels;
};

// After the access has been simulated.
void charge_access(Thread& thread, const Charge& charge);

inline bool is_expected(const recording::data::Site& site, uint64_t key) {
  return key - site.origin < site.span && (key - site.origin) * site.factor <= site.bound;
}

// The same for the usual case: one access within a line that is in D1, to what its site expects, in
// a process without threads. If it returns false, it has charged nothing.
inline bool try_charge(Thread& thread, Slot site_slot, uint64_t address, uint64_t size,
                       uint8_t missed_levels) {
  using namespace recording;
  if (has_threads) return false;
  auto& site = thread.at<data::Site>(site_slot);
  DataLine& line = data_line(thread, address);
  const uint64_t offset = address % data::line_size;
  const Owner& owner = line.owners[offset >> granule_log2];
  if (missed_levels != 0 || owner == unknown_owner) find_owners(address - offset, line.owners);
  if (!is_expected(site, owner + address)) return false;
  ++site.count;
  line.used |= UINT64_MAX >> (data::line_size - size) << offset;
  if (missed_levels == 0) return true;
  auto& tally = thread.at<data::Tally>(line.tally = site.tally);
  ++tally.first_level_misses;
  tally.last_level_misses += missed_levels - 1;
  return true;
}

// With threads, a site counts no more than this in line, so that its thread offers turns.
constexpr int32_t most_counted_in_line = 127;

// When a line leaves D1. It may be in a spare entry.
inline void retire_line(Thread& thread, DataLine& line) {
  if (has_threads) give_up_line(thread, line);
  if (line.tally == 0) return;
  auto& tally = thread.at<recording::data::Tally>(line.tally);
  ++tally.lines;
  tally.used_bytes += count_bits(line.used);
  line.tally = 0;
}

}  // namespace tally::engine
