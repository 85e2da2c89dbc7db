#pragma once

// Follows the program's allocators, so that each block belongs to the calls that asked for it.
// Of allocators that call each other, the outermost counts.

#include "engine/thread.h"

namespace tally::engine {

// Before and after an allocator runs in the innermost frame, for the engine's own code.
void enter_allocator(Thread& thread);
void leave_allocator(Thread& thread);

// The same for translated code, which is on the shadow stack. The first four arguments, or the
// result, are in Thread::deferred_addresses.
constexpr x86::Reg allocator_arguments[] = {x86::rdi, x86::rsi, x86::rdx, x86::rcx};
[[gnu::no_caller_saved_registers]] void enter_allocator_helper();
[[gnu::no_caller_saved_registers]] void leave_allocator_helper();

bool is_in_allocator(const Thread& thread);

// For a block that is being allocated with these frames open.
uint32_t object_of_block(Thread& thread, const Frame* innermost, uint64_t size);

}  // namespace tally::engine
