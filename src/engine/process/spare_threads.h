#pragma once

// Setting up a thread's area, and reading its slab at the end, cost many times what a short thread
// does. But beyond `most_threads_kept_apart`, a process's threads are summed anyway. So from then
// on a thread that ends leaves its area to the next one, which goes on counting in the same slab.

#include "engine/thread.h"

namespace tally::engine {

// For the calling thread, at its end. If true, it must set `is_vacant` as the last thing it does.
bool keep_as_spare(Thread& thread);

// These need the EngineLock.
Thread* take_spare_thread();  // null if there is none
void drop_spare_threads();    // in a forked child

}  // namespace tally::engine
