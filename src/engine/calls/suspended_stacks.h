#pragma once

// The shadow stacks of coroutines that are not running. Any thread may resume one. Their frames are
// closed meanwhile, so that a coroutine is charged only for its own work. Needs the EngineLock.

#include "engine/thread.h"

namespace tally::engine {

// Empties the thread's call stack, and keeps its frames.
void suspend_stack(Thread& thread);

// If a suspended call returns with the thread's stack pointer, suspends the thread's stack and
// puts that call's caller in its place. A function that is entered there starts a new coroutine on
// an old one's memory, and resumes nothing.
bool resume_stack(Thread& thread, bool is_at_function_entry);

}  // namespace tally::engine
