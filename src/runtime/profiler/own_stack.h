#pragma once

#include <ucontext.h>

#include <cstdint>
#include <span>

#include "unwind/walk.h"

namespace tally::profiler {

// Unwinds a stack of this process. It never faults, whatever the stack holds.
unwind::Walk walk_own_stack(const unwind::Registers& registers, std::span<uint64_t> frames);

unwind::Registers registers_of(const ucontext_t& context);

}  // namespace tally::profiler
