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
constexpr Area depths{megabyte, 16 * megabyte};  // 32 bits each: minus a function's activations
constexpr Area counters{depths.end, 96 * megabyte};
constexpr Area misses{counters.end, 224 * megabyte};
constexpr Area arcs{misses.end, 320 * megabyte};
constexpr Area contexts{arcs.end, 400 * megabyte};
constexpr Area tallies{contexts.end, 496 * megabyte};
constexpr Area transfers{tallies.end, 512 * megabyte};
constexpr Area all[] = {depths, counters, misses, arcs, contexts, tallies, transfers};
}  // namespace areas
constexpr Slot slab_size = areas::transfers.end;

// A thread's running totals start here. An arc, region or context has them subtracted when it
// opens and added when it closes, so one that is open is far below zero, whenever its thread dies.
// The first total is in ticks: see EngineSettings::ticks_per_instruction.
constexpr uint64_t totals_origin = uint64_t{1} << 59;

// The structures below end in one value per counted event, of which they declare the first.
template <typename T>
constexpr uint32_t size_with_events(uint32_t event_count) {
  return sizeof(T) + (event_count - 1) * sizeof(uint64_t);
}

// Also used for a region, whose entries `calls` counts.
struct ArcCosts {
  // A bit of `calls`. A jump into the middle of a running function has neither a call nor a cost,
  // but its arc closes a cycle.
  static constexpr uint64_t was_taken = uint64_t{1} << 63;

  uint64_t calls;  // besides those that follow from the counts of paths
  uint64_t inclusive[1];
};

// A node of the calling-context tree. The first one is the root, and has no arc.
struct ContextNode {
  // Bits of `key`, whose others are the arc that leads here.
  static constexpr Slot by_tail_call = 1;
  static constexpr Slot repeats = 2;  // its function is already in this chain of tail calls
  static constexpr Slot folded = 4;   // it stands for all the callees that found no room
  static constexpr Slot arc_bits = ~Slot{7};

  Slot parent;
  Slot key;
  Slot first_child;
  Slot next_sibling;
  uint64_t self[1];
};

struct ThreadSlab {
  std::atomic<ExtentKind> kind;
  std::atomic<uint32_t> is_finished;
  uint32_t log;  // its extent
  uint32_t pid;  // may be 0 until the thread runs
  uint32_t parent_pid;
  uint32_t tid;
  uint32_t summed_threads;  // if not 0, this many threads have counted here, one after another
  bool has_foreign_pids;    // it may be in another pid namespace than tally
  char name[16];

  Slot context;
  uint32_t context_count;
  // The first row of each area is not among them.
  uint32_t tally_count;
  uint32_t transfer_count;

  // Miss counters that are owed one more, or 0. A large program's are seldom in the processor's
  // cache, so each waits here while it is fetched.
  Slot owed_misses[16];

  Mailbox mailbox;
};

}  // namespace tally::recording
