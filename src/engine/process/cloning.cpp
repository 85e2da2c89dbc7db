#include "engine/process/cloning.h"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "engine/calls/call_stack.h"
#include "engine/calls/regions.h"
#include "engine/data/objects.h"
#include "engine/data/sharing.h"
#include "engine/process/memory_locks.h"
#include "engine/process/repeatable.h"
#include "engine/process/repeated_programs.h"
#include "engine/process/spare_threads.h"
#include "engine/process/syscalls.h"
#include "engine/process/thread_memory.h"
#include "engine/signals/signal_sets.h"
#include "engine/sim/cache_model.h"
#include "engine/switch.h"
#include "engine/translate/code_store.h"

namespace tally::engine {

using namespace recording;

namespace {

void apply_clone_arguments(Thread& child, const CloneArguments& arguments) {
  if (arguments.stack != 0) child.registers[x86::rsp] = arguments.stack;
  if ((arguments.flags & CLONE_SETTLS) != 0) child.fs_base = arguments.tls;
}

// Nobody will read the slab of a child that has outlived tally.
void finish_slab(ThreadSlab& slab, size_t size = slab_size) {
  if (session().is_listening()) {
    slab.is_finished = 1;
    ring_doorbell();
  } else {
    system_call(SYS_madvise, &slab, size, MADV_REMOVE);
  }
}

Thread* create_child(Thread& parent, const CloneArguments& arguments, uint64_t mask) {
  const EngineLock lock;
  if (settings.charges_data && (arguments.flags & CLONE_VFORK) == 0) start_sharing();
  if ((arguments.flags & CLONE_SETTLS) != 0) note_thread_variables(parent, arguments.tls);
  Thread* child = (arguments.flags & CLONE_THREAD) != 0 ? take_spare_thread() : nullptr;
  if (child == nullptr) child = create_thread();
  if (child == nullptr) {
    if (addresses_are_scarce) report(short_of_addresses);
    return nullptr;
  }
  std::ranges::copy(parent.registers, child->registers);
  child->flags = parent.flags;
  child->pc = parent.pc;
  child->fs_base = parent.fs_base;
  child->gs_base = parent.gs_base;
  child->filters = parent.filters.load();
  child->mask_at_start = mask;
  child->random_state = next_random(parent);
  child->is_freed_by_parent = (arguments.flags & CLONE_VFORK) != 0;
  child->actions = parent.actions;
  if ((arguments.flags & CLONE_SIGHAND) == 0) {
    child->actions = child->own_actions;
    std::copy_n(parent.actions, std::size(child->own_actions), child->own_actions);
  }
  if (child->is_freed_by_parent) {
    child->signal_stack = parent.signal_stack;
    child->has_toggled = parent.has_toggled;
  }
  apply_clone_arguments(*child, arguments);
  finish_syscall(*child, 0);
  // Like a forked child, that of vfork works on its parent's behalf.
  if (child->is_freed_by_parent) CallStack(*child).restart_with(CallStack(parent).copy_aside());
  if (!child->is_freed_by_parent) CallStack(*child).push_root(false);
  return child;
}

int64_t clone_in_same_memory(Thread& parent, const CloneArguments& arguments, uint64_t mask) {
  Thread* child = create_child(parent, arguments, mask);
  if (child == nullptr) return -EAGAIN;
  const bool outlasts_child = child->is_freed_by_parent;
  const int64_t result = clone_thread(arguments.flags, child->engine_stack, arguments.parent_tid,
                                      arguments.child_tid, arguments.tls, child);
  if (result < 0 || outlasts_child) {
    child->is_in_cache = false;
    if (result < 0) finish_slab(child->slab());
    const EngineLock lock;
    forget_thread(*child);
    unmap_thread(*child);
  }
  return result;
}

// The child has a copy of the Thread, and maps its new slab where the old one was.
void start_forked_child(Thread& thread, std::span<const Frame> frames,
                        const CloneArguments& arguments) {
  if (!map_slab(thread)) die_for_want_of_addresses();
  if (has_threads) drop_sharing_locks();
  drop_spare_threads();
  stop_locking_new_memory();
  for (Thread* other = first_thread(); other != nullptr;) {
    Thread& current = *std::exchange(other, other->next);
    if (&current == &thread) continue;
    forget_thread(current);
    unmap_thread(current);
  }
  thread.restart_totals();
  thread.open_toggles = 0;
  thread.harness.depth = 0;
  thread.is_freed_by_parent = false;
  if (settings.simulates() || settings.most_contexts != 0) reset_simulation(thread);
  become(thread);
  apply_clone_arguments(thread, arguments);
  CallStack(thread).restart_with(frames);
  reopen_regions(thread);
}

int64_t fork_process(Thread& thread, const CloneArguments& arguments) {
  // All that tally must know of the child is there before it exists, so that its parent's log is
  // kept even if the parent ends at once.
  const EngineLock lock;
  const Log log = create_log({current_log().extent, current_log().header->size});
  if (log.header == nullptr) return -ENOMEM;
  const uint32_t extent = claim_extent();
  auto* slab = reinterpret_cast<ThreadSlab*>(map_extent(extent, sizeof(ThreadSlab)));
  if (slab == nullptr) {
    unmap_extent(log.header, settings.log_size());
    return -ENOMEM;
  }
  prepare_slab(*slab, log.extent);
  const std::span<const Frame> frames = CallStack(thread).copy_aside();
  const uint64_t child_random_state = next_random(thread);

  if (!addresses_are_scarce) store.shed_spare_pages();
  owners_lock.lock();
  const int64_t result = system_call(SYS_clone, arguments.flags, 0, arguments.parent_tid,
                                     arguments.child_tid, arguments.tls);
  owners_lock.unlock();
  if (result < 0) finish_slab(*slab, sizeof(ThreadSlab));
  // The parent may end before the child has run, and tally must know that it lives on.
  if (result > 0 && !has_foreign_pids) __atomic_store_n(&slab->pid, result, __ATOMIC_RELEASE);
  unmap_extent(slab, sizeof(ThreadSlab));
  if (result == 0) {
    thread.extent = extent;
    thread.random_state = child_random_state;
    switch_log(log);
    start_forked_child(thread, frames, arguments);
    return 0;
  }
  unmap_extent(log.header, settings.log_size());
  return result;
}

}  // namespace

int64_t clone_program(Thread& thread, const CloneArguments& arguments, uint64_t mask) {
  if ((arguments.flags & CLONE_NEWPID) != 0) has_foreign_pids = true;
  return (arguments.flags & CLONE_VM) != 0 ? clone_in_same_memory(thread, arguments, mask)
                                           : fork_process(thread, arguments);
}

void exit_thread(Thread& thread, int status) {
  retire_all_lines(thread);
  record_name(thread);
  if (!thread.is_freed_by_parent) {
    if (keep_as_spare(thread)) set_and_exit(&thread.is_vacant, status);
    const EngineLock lock;
    forget_thread(thread);
  }
  finish_slab(thread.slab());
  if (!thread.is_freed_by_parent) unmap_own_thread_and_exit(thread, status);
  system_call(SYS_exit, status);
  __builtin_unreachable();
}

void exit_process(Thread& thread, int status) {
  save_translations(thread);
  retire_all_lines(thread);
  record_name(thread);
  finish_slab(thread.slab());
  system_call(SYS_exit_group, status);
  __builtin_unreachable();
}

}  // namespace tally::engine

using namespace tally::engine;

void start_cloned_thread(Thread& thread) {
  become(thread);
  set_signal_mask(thread.mask_at_start);
  resume_program();
}
