#pragma once

// A thread's tree of calling contexts, for --stacks. A node stands for one chain of call sites.

#include "engine/thread.h"

namespace tally::engine {

inline bool keeps_contexts() { return settings.most_contexts != 0; }

constexpr Slot context_key(Slot arc, bool by_tail_call) {
  return arc | (by_tail_call ? recording::ContextNode::by_tail_call : 0);
}

// The context that a call leads to is cached at the caller's context plus an offset that depends
// only on the key. So an entry that has the key is also that caller's.
struct CachedContext {
  Slot key;
  Slot node;

  static constexpr int64_t offset_for(Slot key) {
    return thread_area::context_cache - int64_t{recording::areas::contexts.start} +
           (key * 0x9e37'79b1U >> 19) * int64_t{sizeof(CachedContext)};
  }
};

void switch_context(Thread& thread, Slot node);
void enter_context(Thread& thread, Slot key);

// Helpers for translated code: they keep every register, and take Thread::helper_argument.
[[gnu::no_caller_saved_registers]] void enter_context_helper();   // a key
[[gnu::no_caller_saved_registers]] void switch_context_helper();  // a node

}  // namespace tally::engine
