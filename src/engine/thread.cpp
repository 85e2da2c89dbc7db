#include "engine/thread.h"

#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

namespace tally::engine {

using namespace recording;

bool has_foreign_pids;

namespace {

Thread* threads;

}  // namespace

Thread* first_thread() { return threads; }

Thread* create_thread() {
  uint8_t* area = try_reserve(thread_area::size);
  if (area == nullptr) return nullptr;
  uint8_t* seam = area + thread_area::private_size;
  auto* thread = reinterpret_cast<Thread*>(seam + THREAD_START);
  thread->extent = claim_extent();
  // The page after the frames stays out of reach, to catch their overflow.
  system_call(SYS_mprotect, seam, extent_size, PROT_NONE);
  if (map_extent(thread->extent, areas::frames.end, seam) == nullptr) {
    release(area, thread_area::size);
    return nullptr;
  }
  thread->self = thread;
  thread->engine_stack = address_of(seam + thread_area::engine_stack_top);
  thread->helper_stack = address_of(seam + thread_area::helper_stack_top);
  thread->signal_stack.ss_flags = SS_DISABLE;
  thread->next = threads;
  threads = thread;
  prepare_slab(thread->slab(), *thread, current_log().extent);
  return thread;
}

void forget_thread(Thread& thread) {
  Thread** link = &threads;
  while (*link != &thread) link = &(*link)->next;
  *link = thread.next;
  footprint.add(-int64_t{thread_area::size}, -int64_t{areas::frames.end});
}

void unmap_thread(Thread& thread) {
  system_call(SYS_munmap, &thread.at<uint8_t>(thread_area::scratch), thread_area::size);
}

void prepare_slab(ThreadSlab& slab, const Thread& thread, uint32_t log) {
  slab.log = log;
  slab.has_foreign_pids = has_foreign_pids;
  slab.address = address_of(&thread.slab());
  slab.top = slab.address + areas::frames.start;
  slab.context = areas::contexts.start;
  slab.context_count = 1;
  slab.kind = ExtentKind::thread;
}

void become(Thread& thread) {
  ThreadSlab& slab = thread.slab();
  system_call(SYS_arch_prctl, ARCH_SET_GS, &slab);
  const stack_t stack{
      .ss_sp = &thread.at<uint8_t>(thread_area::signal_stack_top - thread_area::stack_size),
      .ss_size = thread_area::stack_size};
  system_call(SYS_sigaltstack, &stack, 0);
  record_name(thread);
  slab.tid = system_call(SYS_gettid);
  slab.parent_pid = system_call(SYS_getppid);
  __atomic_store_n(&slab.pid, system_call(SYS_getpid), __ATOMIC_RELEASE);
}

void record_name(Thread& thread) { system_call(SYS_prctl, PR_GET_NAME, thread.slab().name); }

}  // namespace tally::engine
