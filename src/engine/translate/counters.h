#pragma once

// Counting the paths through traces, in translated code and by hand. A trace has no counter of its
// own: whichever way control leaves it adds one to that path's counter and the path's length to the
// ticks.
//
// An exit's first edge has a counter of 16 bits, which goes up in such steps that its sign bit says
// when the edge is hot. Code that does not count has these too, and tells tally nothing of them.

#include "engine/translate/code_store.h"
#include "engine/translate/places.h"

namespace tally::engine {

// Whether new traces keep the running total `other_branches`.
extern bool counts_all_branches;

recording::Path path_of(const Exit& exit);
Progress progress_of(const Step* steps, const recording::Path& path);
Progress progress_of(const Exit& exit);

// Whether the exit's narrow counter has just sent the thread to the engine. That count is undone.
bool take_back_last_heat(Thread& thread, const Exit& exit);
void add_progress(Thread& thread, const Progress& progress);

// All that follows needs the EngineLock.

void keep_counters(Archive& archive);

// How often the calling thread has taken an exit, up to the point where that got hot.
uint32_t times_taken(const Exit& exit);

// For paths that the engine counts itself. 0 if there is no room. `target` is that of an indirect
// jump within a function, or 0.
Slot counter_by_hand(const recording::Path& path, uint64_t target = 0);

// Counts the exit's path, and goes to its stub instead once it is hot. Afterwards the registers of
// `wanted` are lent in place of the exit's.
void emit_count(x86::Assembler& a, Exit& exit, Mode mode, x86::RegisterSet wanted,
                bool are_flags_live);
// The same within a trace, where the flags are dead and the ticks register is not lent.
void emit_count_so_far(x86::Assembler& a, const recording::Path& path, const Progress& progress);

}  // namespace tally::engine
