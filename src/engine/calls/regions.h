#pragma once

// The named stretches that a program marks with <tally/region.h>.

#include "engine/thread.h"

namespace tally::engine {

void begin_region(Thread& thread, const char* name);
// Also ends the regions inside it. That, or a name that is not open, is reported.
void end_region(Thread& thread, const char* name);
// After a fork, when the thread's totals start again from zero.
void reopen_regions(Thread& thread);

}  // namespace tally::engine
