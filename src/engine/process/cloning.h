#pragma once

// The start and end of threads and processes. Each of these expects all signals blocked.

#include "engine/thread.h"

namespace tally::engine {

struct CloneArguments {
  uint64_t flags = 0;
  uint64_t stack = 0;
  uint64_t parent_tid = 0;
  uint64_t child_tid = 0;
  uint64_t tls = 0;
};

// `mask` is the program's signal mask. A forked child returns from here too.
int64_t clone_program(Thread& thread, const CloneArguments& arguments, uint64_t mask);

[[noreturn]] void exit_thread(Thread& thread, int status);
[[noreturn]] void exit_process(Thread& thread, int status);

}  // namespace tally::engine
