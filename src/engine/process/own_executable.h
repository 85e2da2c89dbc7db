#pragma once

// To the kernel, /proc/self/exe is the engine. The program gets its own file instead.

#include <optional>

#include "engine/process/syscalls.h"

namespace tally::engine {

void set_own_executable(int file);
const char* own_executable();
bool names_own_executable(const char* path);

// Answers a readlink of it. For other calls it changes the path in `arguments`, and returns
// nothing.
std::optional<int64_t> redirect_to_own_executable(int64_t number, SyscallArguments& arguments);

}  // namespace tally::engine
