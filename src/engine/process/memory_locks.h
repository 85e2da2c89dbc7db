#pragma once

// mlockall, for the program's memory alone. The kernel's would count the engine's large, sparse
// areas against RLIMIT_MEMLOCK or, for root, fill them.

#include <cstdint>

namespace tally::engine {

int64_t emulate_mlockall(uint64_t flags);
// For munlockall, and in a forked child.
void stop_locking_new_memory();

// Whether MCL_FUTURE is in force.
bool locks_new_memory();
// Applies it to a range that has just been mapped. False if that is over the limit.
bool lock_new_memory(uint64_t start, uint64_t end);

}  // namespace tally::engine
