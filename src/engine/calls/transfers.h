#pragma once

// Keeps the call stack true when control does not simply call and return: jumps into other
// functions, longjmp, exceptions, coroutines, lazy binding, and returns to where no call was made.

#include "engine/thread.h"

namespace tally::engine {

enum class Crossing : uint8_t {
  none,
  tail_call,
  // Into another function's middle, or by running on into it. It has an arc, so that the cost has
  // a caller, but is no call.
  entry,
};

// How a jump leads into another function. A direct jump to the start of its own function is a loop.
// Needs the EngineLock.
Crossing crossing_of(uint64_t site, uint64_t target, bool is_direct);

// The thread's pc and stack pointer are already the new ones. `site` is the address of the jump or
// return, or 0 if that is unknown. Takes the EngineLock if it needs it.
void follow_transfer(Thread& thread, uint64_t site);

// After sigreturn. A handler may have pushed the interrupted pc and set another, as Go's does to
// preempt. If so, this makes that a call. Takes the EngineLock if it needs it.
bool follow_injected_call(Thread& thread);

// Whether a return, with this stack pointer before it, would simply end the innermost call.
bool is_expected_return(Thread& thread, uint64_t stack_pointer);

// Says that the stack pointer was loaded with its present value, as translated code does.
void note_stack_load(Thread& thread, uint64_t previous_stack_pointer);

}  // namespace tally::engine
