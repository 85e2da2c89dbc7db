#pragma once

// Mapping the area that thread.h lays out for each thread: all of it or, where addresses are
// scarce, only the parts that this run can use.

#include "engine/thread.h"

namespace tally::engine {

// A zeroed area with a new slab, and with only `self` and `extent` set. Null if it does not fit.
Thread* map_thread();
void unmap_thread(Thread& thread);
[[noreturn]] void unmap_own_thread_and_exit(Thread& thread, int status);

// Maps `thread.extent` as its slab, in place of what is there.
bool map_slab(Thread& thread);

}  // namespace tally::engine
