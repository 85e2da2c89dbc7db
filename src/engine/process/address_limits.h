#pragma once

// RLIMIT_AS and RLIMIT_DATA as the program sets and sees them. The kernel's limits are higher by
// what the engine has mapped, so that the program runs out of memory where it would natively.

#include <sys/resource.h>

#include <optional>

#include "engine/process/syscalls.h"

namespace tally::engine {

// All zero until the program sets them.
struct AddressLimits {
  rlimit space;
  rlimit data;
};

std::optional<int64_t> run_limit_syscall(int64_t number, SyscallArguments& arguments);

const AddressLimits& address_limits();
void set_address_limits(const AddressLimits& limits);
// Before an exec: for another engine to start under, or as a native program should find them.
void prepare_limits_for_exec(bool is_native);

}  // namespace tally::engine
