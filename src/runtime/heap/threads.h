#pragma once

// What the recorder keeps for each thread. It has no thread-local storage, which the program would
// notice and would have to allocate, so a thread is known by its thread pointer.

#include <atomic>

#include "runtime/heap/stack_walker.h"

namespace tally::heap {

// A call of an allocator whose return address has been replaced by the recorder's.
struct OpenCall {
  uint64_t* slot = nullptr;
  uint64_t return_address = 0;
  Hook hook;
  uint32_t old_block = 0;  // of a realloc; it is out of the table meanwhile
  uint64_t size = 0;
  uint64_t pointer = 0;
  uint64_t old_size = 0;  // these two are of a mapping
  bool is_anonymous = false;
};

struct Thread {
  std::atomic<uint64_t> thread_pointer;
  const int32_t* tid_word;  // where its C library keeps the id; the next thread has another there
  std::atomic<int32_t> tid;
  uint16_t number;        // from 1
  uint16_t row;           // of Process::threads, plus 1; 0 until it has one
  uint64_t books_serial;  // the Books that the rest refers to
  uint64_t busy_at;       // the stack pointer of the call that the recorder is working on, or 0
  OpenCall call;
  uint64_t allocations;
  uint64_t last_block;
  uint64_t last_size;
  Ref last_site;  // none once that block has been seen to replace another
  Thread* next;
  // Calls that seemed to have been left. One may yet return, if a signal came at a bad moment.
  OpenCall given_up[4];
  uint32_t given_up_count;
  StackWalker walker;
};

constexpr size_t most_threads = 1 << 14;
constexpr size_t thread_buckets = 256;
extern Thread* threads_by_number[most_threads];
extern std::atomic<Thread*> thread_chains[thread_buckets];
extern bool has_thread_pointers;

inline std::atomic<Thread*>& chain_of(uint64_t thread_pointer) {
  return thread_chains[(thread_pointer * golden_ratio >> 40) % thread_buckets];
}

// Null if there is no memory for it.
Thread* find_or_start_thread();

inline Thread* current_thread() {
  if (has_thread_pointers) {
    const uint64_t own = address_of(processor::thread_pointer());
    for (Thread* thread = chain_of(own); thread != nullptr; thread = thread->next) {
      if (thread->thread_pointer == own && *thread->tid_word == thread->tid) return thread;
    }
  }
  return find_or_start_thread();
}

}  // namespace tally::heap
