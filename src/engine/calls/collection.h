#pragma once

// Whether a thread's costs are being kept. Each answer has its own translations, so that code which
// is not counted runs without counters or simulation.

#include "engine/thread.h"

namespace tally::engine {

bool should_count(const Thread& thread);

// The state of the process. Returns whether it changed.
bool set_instrumenting(bool is_on);
// For when the counters are used up.
void stop_counting_for_good();

// Called around the outermost activation of a function that has CodePart flags.
void before_flagged_function(Thread& thread, uint8_t flags, Slot arc);
void after_flagged_function(Thread& thread, uint8_t flags, Slot arc);

void zero_costs(Thread& thread);
// `function` is 0 if the program asked; `trigger` says how.
void dump_costs(Thread& thread, const char* trigger, Slot function = 0);

}  // namespace tally::engine
