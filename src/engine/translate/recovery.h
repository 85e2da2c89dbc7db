#pragma once

// From a place in translated code back to the program's own state. Safe in a signal handler.

#include <sys/ucontext.h>

#include "engine/thread.h"

namespace tally::engine {

enum class Interruption : uint8_t {
  asynchronous,
  fault,  // the instruction did not run
  trap,   // it did
};

// Fills in the thread's pc, registers and flags, and its `cut` with the instructions that have run.
// Returns false, having changed nothing, if the context is between two of the
// program's instructions in a way that cannot be undone.
bool recover_state(Thread& thread, const mcontext_t& context, Interruption interruption);

// The index in mcontext_t::gregs of each register.
constexpr int context_index[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                   REG_R12, REG_R13, REG_R14, REG_R15};

// From Thread::switched to the program's and the engine's own values, and back.
void take_registers(Thread& thread, x86::RegisterSet lent);
void give_registers(Thread& thread, x86::RegisterSet lent);

// Takes back the flags from where translated code spilled them.
void unspill_flags(Thread& thread);

}  // namespace tally::engine
