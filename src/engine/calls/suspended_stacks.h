#pragma once

// The shadow stacks of coroutines that are not running. Any thread may resume one. Their frames are
// closed meanwhile, so that a coroutine is charged only for its own work. Needs the EngineLock.

#include "engine/thread.h"

namespace tally::engine {

// Empties the thread's call stack, and keeps its frames.
void suspend_stack(Thread& thread);

// If the thread's pc and stack pointer are in a call that is suspended, suspends the thread's stack
// and puts that call's callers in its place. The stack may have been copied to another place, as
// Go's are when they grow. A function that is entered starts a new coroutine on an old one's
// memory, and resumes nothing.
bool resume_stack(Thread& thread, bool is_at_function_entry);

}  // namespace tally::engine
