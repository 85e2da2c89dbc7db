#pragma once

// Lines that pass between the threads' D1 caches; docs/data.md has the model.
//
// Translated code may touch a line only with a permission. To get one, a thread looks at the
// others' copies of the line: it takes away their permission to write, or, to write itself, all.

#include "engine/data/line_state.h"

namespace tally::engine {

// These three need the EngineLock. A thread's memory must last until it has left.
void join_sharing(Thread& thread);
void leave_sharing(Thread& thread);
// Before the process starts a thread.
void start_sharing();
// In a forked child, where the other threads have vanished.
void drop_sharing_locks();

// What it took to get a permission.
struct Return {
  uint32_t false_sharing = 0;
  uint32_t true_sharing = 0;
  const recording::data::Writer* writer = nullptr;
};
// For an access to these bytes of a line in the thread's table, which `write` describes if it
// changes them. This also finds the line's owners.
Return get_permission(Thread& thread, DataLine& line, uint64_t bytes,
                      const recording::data::Writer* write);
// Before the line leaves the thread's table.
[[gnu::no_caller_saved_registers]] void give_up_line(Thread& thread, DataLine& line);

// After the owners of a range have changed.
void forget_owners(Thread& thread, uint64_t start, uint64_t end);

// Now and then, so that threads take turns even if they have only one processor.
void offer_turn(Thread& thread);

}  // namespace tally::engine
