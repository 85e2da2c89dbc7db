#include "engine/thread.h"

#include <asm/prctl.h>
#include <sys/prctl.h>

#include <utility>

#include "engine/data/sharing.h"
#include "engine/process/thread_memory.h"

namespace tally::engine {

using namespace recording;

bool has_foreign_pids;

namespace {

Thread* threads;

}  // namespace

Thread* first_thread() { return threads; }

Thread* create_thread() {
  Thread* thread = map_thread();
  if (thread == nullptr) return nullptr;
  uint8_t* seam = &thread->at<uint8_t>(0);
  thread->engine_stack = address_of(seam + thread_area::engine_stack_top);
  thread->helper_stack = address_of(seam + thread_area::helper_stack_top);
  thread->signal_stack.ss_flags = SS_DISABLE;
  thread->restart_totals();
  enlist_thread(*thread);
  prepare_slab(thread->slab(), current_log().extent);
  return thread;
}

void enlist_thread(Thread& thread) {
  thread.next = std::exchange(threads, &thread);
  if (settings.charges_data) join_sharing(thread);
}

void forget_thread(Thread& thread) {
  Thread** link = &threads;
  while (*link != &thread) link = &(*link)->next;
  *link = thread.next;
  if (settings.charges_data) leave_sharing(thread);
}

void prepare_slab(ThreadSlab& slab, uint32_t log) {
  slab.log = log;
  slab.has_foreign_pids = has_foreign_pids;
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
