#pragma once

// The extent in which one thread counts. A slot is a byte offset into it, the same for all threads
// of a process; the process's log says what each slot counts.

#include "recording/session.h"

namespace tally::recording {

using Slot = uint32_t;

struct Area {
  Slot start;
  Slot end;
};

namespace areas {
constexpr Slot megabyte = 1 << 20;
constexpr Area depths{megabyte, 16 * megabyte};  // 32 bits each: a function's open activations
constexpr Area counters{depths.end, 96 * megabyte};
constexpr Area misses{counters.end, 224 * megabyte};
constexpr Area arcs{misses.end, 320 * megabyte};
constexpr Area contexts{arcs.end, 400 * megabyte};
// A whole number of frames of every size, so that an overflow faults at a frame's first write.
constexpr Area frames{511 * megabyte - 13'000 * 8840, 511 * megabyte};
constexpr Area all[] = {depths, counters, misses, arcs, contexts, frames};
}  // namespace areas

// The structures below end in one value per counted event, of which they declare the first.
template <typename T>
constexpr uint32_t size_with_events(uint32_t event_count) {
  return sizeof(T) + (event_count - 1) * sizeof(uint64_t);
}

// Also used for a region: `calls` counts its entries, and its top bit says that it is open.
struct ArcCosts {
  static constexpr uint64_t region_is_open = uint64_t{1} << 63;

  uint64_t calls;  // besides those that follow from a block's count
  uint64_t inclusive[1];
};

// A call that has not returned. The first frame is a sentinel.
struct Frame {
  static constexpr uint64_t tail_call = uint64_t{1} << 63;

  uint64_t stack_pointer;  // as it will be after the return; may have the bit `tail_call`
  uint64_t resume;         // the translated code that takes the return
  Slot arc;
  Slot function;  // translated code sets it only for indirect and tail calls
  Slot context;   // the caller's
  uint32_t unused;
  uint64_t start[1];  // the thread's running totals at the call
};

// A node of the calling-context tree. The first one is the root, and has no function. The thread's
// running totals are added to `self` when it leaves a node, and subtracted when it enters.
struct ContextNode {
  static constexpr Slot by_tail_call = 1;  // added to `function`
  static constexpr Slot folded = 2;        // as `function`: all the callees that found no room

  Slot parent;
  Slot function;
  Slot next_in_bucket;
  uint32_t unused;
  uint64_t self[1];
};

struct ThreadSlab {
  std::atomic<ExtentKind> kind;
  std::atomic<uint32_t> is_finished;
  uint32_t log;  // its extent
  uint32_t pid;  // 0 until the thread runs
  uint32_t parent_pid;
  uint32_t tid;
  uint32_t summed_threads;  // if not 0, this many threads have counted here, one after another
  bool has_foreign_pids;    // it may be in another pid namespace than tally
  char name[16];

  uint64_t address;  // where its own process has mapped it
  uint64_t top;      // the address of the last frame
  Slot context;
  uint32_t context_count;

  // Miss counters that are owed one more, or 0. A large program's are seldom in the processor's
  // cache, so each waits here while it is fetched.
  Slot owed_misses[16];

  Mailbox mailbox;
};

}  // namespace tally::recording
