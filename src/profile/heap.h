#pragma once

// The part of a profile that says more about a heap than its events do. Blocks are known by their
// row of the stack costs, and so follow it through filters and merges.

#include <cstdint>

#include "profile/run.h"

namespace tally {

// What a heap's times count. Only Massif's files have the last two.
enum class HeapClock : uint8_t { nanoseconds, bytes, instructions };

// One process's memory. Its times count from the start of its run.
struct ProcessHeap {
  ProcessId process;
  HeapClock clock = HeapClock::nanoseconds;
  uint64_t start_time = 0;
  uint64_t peak_time = 0;
  uint64_t end_time = 0;
  uint64_t peak_mapped = 0;     // anonymous memory that the program mapped by itself
  uint64_t peak_resident = 0;   // 0 if unknown
  uint64_t recorder_bytes = 0;  // tally's own part of that, at most
  bool operator==(const ProcessHeap&) const = default;
};

// So many of a row's bytes were live from one time until just before another.
struct HeapSpan {
  uint32_t stack_cost_row = 0;
  uint64_t from = 0;
  uint64_t until = 0;
  uint64_t bytes = 0;
  bool operator==(const HeapSpan&) const = default;
};

struct HeapFigure {
  enum class Kind : uint8_t {
    sizes,      // the blocks of `least` to `most` bytes
    lifetimes,  // the blocks that were freed after `least` to `most` nanoseconds
    regrowths,  // the blocks that took the place of a smaller one
    outgrown_bytes,
    mapped_bytes,  // as of ProcessHeap::peak_mapped; such a row has no costs
  };

  uint32_t stack_cost_row = 0;
  Kind kind = Kind::sizes;
  uint64_t least = 0;
  uint64_t most = 0;
  uint64_t value = 0;
  bool operator==(const HeapFigure&) const = default;
};

namespace heap_event {
constexpr const char* allocated_bytes = "allocated_bytes";
constexpr const char* allocations = "allocations";
constexpr const char* peak_bytes = "peak_bytes";
constexpr const char* leaked_bytes = "leaked_bytes";
constexpr const char* temporary_allocations = "temporary_allocations";
}  // namespace heap_event

}  // namespace tally
