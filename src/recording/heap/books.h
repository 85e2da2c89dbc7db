#pragma once

// What the heap recorder keeps of one process in memory that tally holds. It is up to date after
// each call, so it needs no last word from the process. Times are nanoseconds of the session.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tally::heap {

// A record's offset in the window, in units. 0 is none.
using Ref = uint32_t;
constexpr size_t unit = 16;

// A call stack: its caller's stack, which is earlier in the window, plus one frame.
struct Node {
  uint64_t place;
  Ref caller;
};

// One site's part of a Gauge.
struct Level {
  uint64_t live;
  uint64_t at_peak;  // right only while `epoch` is the gauge's; otherwise it is `live`
  uint64_t epoch;
};

// A sum of levels that knows each one's value at its peak, at a constant cost for each change.
struct Gauge {
  uint64_t live;
  uint64_t peak;
  uint64_t peak_time;
  uint64_t epoch;  // counts the peaks

  uint64_t at_peak(const Level& level) const {
    return level.epoch == epoch ? level.at_peak : level.live;
  }
  void lower(Level& level, uint64_t bytes) {
    level.at_peak = at_peak(level);
    level.epoch = epoch;
    level.live -= bytes;
    live -= bytes;
  }
  void raise(Level& level, uint64_t bytes, uint64_t now) {
    lower(level, -bytes);
    if (live <= peak) return;
    peak = live;
    peak_time = now;
    ++epoch;
  }
};

// Class N holds the sizes up to 8 * 2^N.
constexpr size_t size_classes = 46;
constexpr size_t size_class(uint64_t size) {
  return std::min<size_t>(std::bit_width(size > 8 ? (size - 1) >> 3 : 0), size_classes - 1);
}
struct SizeCounts {
  uint64_t blocks[size_classes];
};

// Class N holds the lifetimes below 10^N microseconds, and the last one the rest.
constexpr size_t lifetime_classes = 10;
constexpr size_t lifetime_class(uint64_t nanoseconds) {
  size_t number = 0;
  for (uint64_t limit = 1000; nanoseconds >= limit && number < lifetime_classes - 1; limit *= 10)
    ++number;
  return number;
}

// One thread's allocations with one stack.
struct Site {
  Node leaf;
  Ref next;
  uint16_t thread;
  bool is_mapping;  // its level is part of Process::mapped, and its other figures stay 0
  Level level;
  uint64_t changed_at;
  uint64_t bytes;
  uint64_t blocks;
  uint64_t temporaries;
  uint64_t smallest;
  uint64_t largest;
  uint64_t last_block;
  uint64_t last_size;
  uint64_t block_before_last;
  uint64_t regrowths;  // blocks that took the place of a smaller one
  uint64_t outgrown_bytes;
  Ref sizes;                             // none while all are of one class
  uint64_t lifetimes[lifetime_classes];  // of the blocks that were freed
};

// A site had so many bytes live. Only those spans are kept that hold a multiple of the time step.
struct Span {
  uint64_t from;
  uint64_t until;
  uint64_t bytes;
  Ref site;
};

// A list of rows that grows by such parts.
template <typename Row>
struct Chunk {
  static constexpr size_t capacity = 63;
  Ref next;
  uint32_t count;
  Row rows[capacity];
};
struct ChunkList {
  Ref first;
  Ref last;  // that is in use
};

// A block that a runtime's clean-up freed.
struct Cleaned {
  uint64_t bytes;
  Ref site;
};

struct ThreadName {
  uint32_t tid;
  char name[16];
};
// The threads from this number on share the last row.
constexpr uint32_t most_named_threads = 256;

// The time step doubles whenever the process has lasted this many.
constexpr uint64_t most_time_steps = 256;
constexpr uint32_t first_step_shift = 10;

enum class Ending : uint8_t { unknown, not_cleaned, cleaned };

// The start of a window.
struct Process {
  static constexpr uint32_t locked_by_tally = UINT32_MAX;

  std::atomic<uint32_t> lock;  // its holder, or 0
  uint32_t step_shift;         // the time step is 2 to this power
  uint64_t now;                // of the last change; no two have the same time
  Gauge heap;
  Gauge mapped;
  uint64_t used;  // bytes of the window
  Ref sites;
  ChunkList spans;
  ChunkList cleaned;  // they count only if there is an `ending`
  Ending ending;
  bool has_foreign_pid;  // it is in another namespace than tally
  bool is_forked;
  uint32_t birth;  // orders the processes
  int32_t pid;
  int32_t parent_pid;
  uint64_t start_time;
  uint64_t end_time;
  uint64_t peak_resident;  // as of its ending
  uint64_t table_bytes;    // of the recorder's private memory
  uint64_t failed_calls;
  uint64_t largest_failed;
  std::atomic<uint64_t> missed_calls;
  uint32_t command_size;
  char command[1024];
  uint32_t thread_count;
  ThreadName threads[most_named_threads];
};

}  // namespace tally::heap
