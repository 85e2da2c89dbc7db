#pragma once

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/file.h"
#include "collect/clock.h"
#include "collect/perf/event_names.h"
#include "recording/meter/layout.h"

namespace tally {

// tally's side of the memory in which the region and probe libraries record. While it exists, the
// libraries of every process that tally starts find it.
class MeterMemory {
public:
  // Each thread of the program will read these around each scope. See events_for_scopes.
  explicit MeterMemory(std::span<const EventGroup> events = {});
  MeterMemory(const MeterMemory&) = delete;
  MeterMemory& operator=(const MeterMemory&) = delete;
  ~MeterMemory();

  const meter::Memory& memory() const { return memory_; }
  meter::Header& header() const { return memory_.header(); }
  size_t value_count() const { return value_count_; }
  bool is_full() const { return header().used > header().capacity; }
  // No list is longer, unless the program has written over it.
  size_t most_records() const;

  // The program can write to the memory, so references from it are checked. Throws for a bad one.
  template <typename Record>
  Record& at(meter::Ref<Record> ref, size_t bytes_after = 0) const {
    if (!ref || ref.units * meter::unit + sizeof(Record) + bytes_after > size_) fail_as_damaged();
    return *memory_.at(ref);
  }
  template <typename Record>
  std::span<const uint64_t> values_of(meter::Ref<Record> ref) const {
    return {meter::values_after(&at(ref, value_count_ * meter::unit)), value_count_};
  }
  std::string_view name_of(const meter::Scope& region) const {
    const size_t size = std::min<size_t>(region.name_size, meter::longest_region_name);
    return {&at(region.name, size), size};
  }
  [[noreturn]] static void fail_as_damaged();

  // From the ticks and the clock's time since this object was made.
  double nanoseconds_per_tick() const { return start_.nanoseconds_per_tick_since(); }

private:
  size_t size_ = 0;
  size_t value_count_ = 0;
  Descriptor file_;
  meter::Memory memory_;
  TickReading start_ = TickReading::now();
};

}  // namespace tally
