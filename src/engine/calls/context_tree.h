#pragma once

// A thread's tree of calling contexts, for --stacks. Its nodes are found through a private hash
// table, whose chains have the last one used in front, where translated code looks for it.

#include "engine/thread.h"

namespace tally::engine {

constexpr uint32_t context_bucket_mask = thread_area::context_buckets_size - sizeof(Slot);

// A bucket's offset is ((parent >> 1) + context_salt(function)) & context_bucket_mask.
constexpr uint32_t context_salt(Slot function) { return function * 0x9e37'79b1U >> 8; }

void switch_context(Thread& thread, Slot node);
void enter_context(Thread& thread, Slot function, bool by_tail_call);

// Helpers for translated code: they keep every register, and take Thread::helper_argument.
[[gnu::no_caller_saved_registers]] void enter_context_helper();   // a ContextNode::function
[[gnu::no_caller_saved_registers]] void switch_context_helper();  // a node

}  // namespace tally::engine
