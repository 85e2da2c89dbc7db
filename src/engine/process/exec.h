#pragma once

// When the program calls exec, the process runs a fresh engine, which then loads the new program.
// The arguments and the environment are the program's and must not change, so the old engine tells
// the new one where its instructions are by the positions of two descriptors:
//
//   1. It runs the engine's file from descriptor E. The new engine reads "/dev/fd/E" in AT_EXECFN.
//   2. E's position is the number of descriptor S, which is the session's file.
//   3. S's position is that of a Mailbox in the file, which holds the path and a Handover.
//
// tally starts the first engine in the same way.

#include "engine/process/address_limits.h"
#include "engine/process/executable.h"
#include "engine/process/repeated_programs.h"

namespace tally::engine {

// What the next engine needs to know. It travels in Mailbox::numbers.
struct Handover {
  int64_t program_file;
  uint64_t has_foreign_pids;
  uint64_t random_state;
  uint64_t filters;
  recording::AddressLimits limits;
  Repetition repetition;
};
static_assert(sizeof(Handover) == sizeof recording::Mailbox::numbers);

int64_t emulate_exec(Thread& thread, int64_t number, SyscallArguments& arguments);

// Returns only on failure: with an error, or with nothing if the engine or session is out of reach.
std::optional<int64_t> execute_in_engine(Thread& thread, const Executable& executable,
                                         const char* path, uint64_t arguments,
                                         uint64_t environment);

}  // namespace tally::engine
