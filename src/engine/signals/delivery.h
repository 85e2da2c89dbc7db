#pragma once

// Gives signals to the program as the kernel would: the same frame, on the stack that it chose.

#include "engine/thread.h"

namespace tally::engine {

// Delivers Thread::signal, and unblocks the others.
void deliver_signal(Thread& thread);

// For a fault that the translator finds before the processor can.
void raise_fault(Thread& thread, int number, int code, uint64_t address, uint64_t trap,
                 uint64_t error);

// Expects all signals blocked. Returns the mask that the program wants.
uint64_t emulate_sigreturn(Thread& thread);
int64_t emulate_sigaltstack(Thread& thread);

}  // namespace tally::engine
