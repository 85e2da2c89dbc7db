#pragma once

#include <sys/types.h>

#include <climits>
#include <cstdint>

#include "freestanding/text.h"

namespace tally::compiled {

// The program or shared object that this copy of the runtime is linked into.
struct ThisModule {
  char path[PATH_MAX];      // absolute
  char name[NAME_MAX + 1];  // what its data file is named after
  bool is_shared_object;
  uint64_t modified;  // nanoseconds since the epoch
  uintptr_t bias;     // from link-time to run-time addresses
  uintptr_t code_start;
  uintptr_t code_end;
  pid_t loaded_by;

  // Call it at start-up, before the program can change its folder or its arguments.
  void identify();
  bool is_in_forked_child() const;
  // Runs `handler` in the child of each fork, for as long as the module is loaded.
  static void at_fork(void (*handler)());
};

using freestanding::last_name;

// The same for all modules of a process, and different for every process.
uint64_t process_identity();

}  // namespace tally::compiled
