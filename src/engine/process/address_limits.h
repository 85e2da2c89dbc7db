#pragma once

// RLIMIT_AS and RLIMIT_DATA as the program sets and sees them. The kernel's limits are higher by
// what the engine has mapped, so that the program runs out of memory where it would natively.

#include <optional>

#include "engine/process/syscalls.h"

namespace tally::engine {

std::optional<int64_t> run_limit_syscall(int64_t number, SyscallArguments& arguments);

const recording::AddressLimits& address_limits();
void remember_address_limits(const recording::AddressLimits& limits);
// Sets the kernel's limits, now and whenever the engine's footprint changes.
void enforce_address_limits();
// Before an exec: for another engine to start under, or as a native program should find them.
void prepare_limits_for_exec(bool is_native);

}  // namespace tally::engine
