#pragma once

// For --repeatable: the program sees one fixed x86-64-v3 processor, and predictable random numbers.

#include <optional>

#include "engine/process/loader.h"
#include "engine/process/syscalls.h"

namespace tally::engine {

uint64_t next_random(Thread& thread);

void make_start_repeatable(Thread& thread, const InitialStack& stack);
// Nothing for a call that needs no change.
std::optional<int64_t> run_repeatable_syscall(Thread& thread, int64_t number,
                                              SyscallArguments& arguments);

// Without --repeatable it gives the real answer, less what known_features.h hides.
void emulate_cpuid(Thread& thread);
void emulate_xgetbv(Thread& thread);

}  // namespace tally::engine
