#pragma once

#include <optional>

#include "engine/process/syscalls.h"

namespace tally::engine {

// Makes a call that maps, unmaps or protects memory, and keeps the code map and the translations
// in step with it. Nothing for any other call.
std::optional<int64_t> run_memory_syscall(int64_t number, SyscallArguments& arguments);

}  // namespace tally::engine
