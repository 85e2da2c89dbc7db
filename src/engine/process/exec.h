#pragma once

// An exec runs a new engine with the program's own arguments and environment. The engine is run
// from a descriptor, whose number shows in AT_EXECFN. That descriptor's position is the number of
// another, for the session; and that one's position is where in the session to find the Mailbox.

#include "engine/process/address_limits.h"
#include "engine/process/executable.h"

namespace tally::engine {

// The numbers of a mailbox that asks to `execute`.
struct Handover {
  int64_t program_file;
  uint64_t has_foreign_pids;
  uint64_t random_state;
  uint64_t unused;
  AddressLimits limits;
};
static_assert(sizeof(Handover) == sizeof recording::Mailbox::numbers);

int64_t emulate_exec(Thread& thread, int64_t number, SyscallArguments& arguments);

// Returns only on failure: with an error, or with nothing if the engine or session is out of reach.
std::optional<int64_t> execute_in_engine(Thread& thread, const Executable& executable,
                                         const char* path, uint64_t arguments,
                                         uint64_t environment);

}  // namespace tally::engine
