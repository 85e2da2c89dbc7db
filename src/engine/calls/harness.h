#pragma once

// Follows a benchmark harness for `tally bench`, so that only the measured stretches count.

#include "engine/thread.h"

namespace tally::engine {

bool is_in_measured_stretch(const Thread& thread);

// Around the outermost activation of one of the harness's functions.
void before_harness_hook(Thread& thread, recording::HarnessHook hook);
void after_harness_hook(Thread& thread, recording::HarnessHook hook);

// Says whether the thread is now in or below the region that is measured.
void follow_measured_region(Thread& thread, bool is_inside);
void note_sleep(const Thread& thread);

}  // namespace tally::engine
