#include "runtime/heap/threads.h"

#include <asm/prctl.h>

#include <new>

namespace tally::heap {
namespace {

std::atomic<uint32_t> thread_count;
constexpr int32_t no_tid = -1;

// Threads without a thread pointer, as in a program without a C library, go by their id.
uint64_t key_of_thread(int32_t tid) {
  uint64_t base = 0;
  if (!has_thread_pointers) {
    system_call(SYS_arch_prctl, ARCH_GET_FS, &base);
    has_thread_pointers = is_readable(base) && *pointer<uint64_t>(base) == base;
  }
  return has_thread_pointers ? address_of(processor::thread_pointer()) : tid;
}

const int32_t* find_tid_word(uint64_t header, int32_t tid) {
  constexpr uint64_t longest_header = 1024;
  for (uint64_t at = header; has_thread_pointers && at < header + longest_header;
       at += sizeof tid) {
    if (at % page_size == 0 && !is_readable(at)) break;
    if (*pointer<int32_t>(at) == tid) return pointer<int32_t>(at);
  }
  return nullptr;
}

// That of a thread with the same key, or else of one that has ended. Clearing its id reserves it.
Thread* take_over_thread(uint64_t key) {
  for (Thread* thread = chain_of(key); thread != nullptr; thread = thread->next) {
    int32_t tid = thread->tid;
    if (tid != 0 && thread->thread_pointer == key && thread->tid.compare_exchange_strong(tid, 0))
      return thread;
  }
  for (Thread* thread = chain_of(key); thread != nullptr; thread = thread->next) {
    int32_t tid = thread->tid;
    const bool has_ended = tid != 0 && system_call(SYS_kill, tid, 0) == -ESRCH;
    if (!has_ended || !thread->tid.compare_exchange_strong(tid, 0)) continue;
    thread->tid_word = &no_tid;
    thread->thread_pointer = key;
    thread->call = {};
    return thread;
  }
  return nullptr;
}

Thread* make_thread(uint64_t key) {
  if (thread_count >= most_threads - 1) return nullptr;
  auto* const thread = map_pages<Thread>(1);
  const uint32_t number = thread != nullptr ? ++thread_count : most_threads;
  if (number >= most_threads) return nullptr;
  thread->number = static_cast<uint16_t>(number);
  thread->thread_pointer = key;
  thread->tid_word = &no_tid;
  threads_by_number[number] = thread;
  thread->next = chain_of(key);
  while (!chain_of(key).compare_exchange_weak(thread->next, thread)) {
  }
  return thread;
}

}  // namespace

Thread* threads_by_number[most_threads];
constinit std::atomic<Thread*> thread_chains[thread_buckets];
bool has_thread_pointers = false;

Thread* find_or_start_thread() {
  const SignalsHeld held;
  const auto tid = static_cast<int32_t>(system_call(SYS_gettid));
  const uint64_t key = key_of_thread(tid);
  Thread* thread = chain_of(key);
  while (thread != nullptr && (thread->thread_pointer != key || thread->tid != tid))
    thread = thread->next;
  if (thread != nullptr && !has_thread_pointers) return thread;
  thread = take_over_thread(key);
  if (thread == nullptr) thread = make_thread(key);
  if (thread == nullptr) return nullptr;
  // A fork leaves another thread's tables as they were at some instant.
  if (std::exchange(thread->busy_at, 0) != 0) new (&thread->walker) StackWalker;
  const int32_t* const tid_word = find_tid_word(key, tid);
  thread->tid_word =
      tid_word != nullptr ? tid_word : reinterpret_cast<const int32_t*>(&thread->tid);
  thread->tid = tid;
  thread->row = 0;
  thread->allocations = thread->last_block = thread->last_site = 0;
  return thread;
}

}  // namespace tally::heap
