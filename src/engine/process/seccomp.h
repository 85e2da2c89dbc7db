#pragma once

// The program's seccomp filters. The kernel has them too (see freestanding/sandbox.h), but it sees
// neither the calls that the engine emulates nor the address that a call came from. So the engine
// runs the filters on each of the program's calls itself, and has the kernel carry out the verdict.

#include <optional>

#include "engine/process/syscalls.h"

namespace tally::engine {

// The result of a call that the thread's filters stop, or that adds to them. Otherwise nothing.
std::optional<int64_t> apply_seccomp(Thread& thread, int64_t number, SyscallArguments& arguments);

// Filters pass through an exec as the number of the extent that holds them; 0 is none.
uint32_t extent_of_filters(const Thread& thread);
void inherit_filters(Thread& thread, uint32_t extent);

}  // namespace tally::engine
