#pragma once

#include <span>

#include "engine/translate/trace_plan.h"

namespace tally::engine {

// The miss counters that a block's simulation has taken, in the order of their slots.
struct MissSlots {
  Slot first = 0;
  size_t count = 0;
  recording::MissSlot slots[TracePlan::longest_block * 8 + 16];
};

struct AccessCounts {
  uint8_t reads = 0;
  uint8_t writes = 0;
};
// Those that happen every time that the instruction runs; none unless caches are simulated.
AccessCounts fixed_accesses(const x86::Instruction& instruction);

// Tells tally what a block's counter counts. `related` is as in BlockRecord.
void log_block(const CodeRegion& region, const PlannedBlock& block, Slot counter, Slot related,
               const MissSlots& misses);

// Counts once that part of a block did not run. Needs the EngineLock.
void count_cut(Thread& thread, Cut cut);

}  // namespace tally::engine
