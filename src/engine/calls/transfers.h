#pragma once

// Keeps the call stack true when control does not simply call and return: longjmp, exceptions,
// coroutines, lazy binding, and returns to where no call was made.

#include "engine/thread.h"

namespace tally::engine {

// The thread's pc and stack pointer are already the new ones. `site` is the address of the jump, or
// 0 for a return. Takes the EngineLock if it needs it.
void follow_transfer(Thread& thread, uint64_t site);

// Says that the stack pointer was loaded with its present value, as translated code does.
void note_stack_load(Thread& thread, uint64_t previous_stack_pointer);

// Whether a jump from `site` to `target` is a tail call. A direct jump to the start of its own
// function is a loop. Needs the EngineLock.
bool is_tail_call(uint64_t site, uint64_t target, bool is_direct);

}  // namespace tally::engine
