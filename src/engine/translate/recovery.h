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

// Fills in the thread's pc, registers and flags, and sets its counts to those of the instructions
// that have run. Returns false, having changed nothing, if the context is between two of the
// program's instructions in a way that cannot be undone.
bool recover_state(Thread& thread, const mcontext_t& context, Interruption interruption);

// The index in mcontext_t::gregs of each register.
constexpr int context_index[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                   REG_R12, REG_R13, REG_R14, REG_R15};

// Takes back rax and the flags from where translated code spilled them.
void unspill_rax_and_flags(Thread& thread);

}  // namespace tally::engine
