#include "engine/process/spare_threads.h"

#include <utility>

#include "engine/calls/call_stack.h"
#include "engine/process/thread_memory.h"
#include "engine/sim/cache_model.h"

namespace tally::engine {
namespace {

Thread* spares[64];
size_t spare_count;
size_t ended_count;

bool can_be_continued(const Thread& thread) {
  // Emptying the simulated caches would also empty the table of contexts.
  const bool needs_new_area = settings.simulates() && settings.most_contexts != 0;
  return thread.slab().tid != thread.slab().pid && thread.region == 0 && !needs_new_area;
}

}  // namespace

bool keep_as_spare(Thread& thread) {
  {
    const EngineLock lock;
    if (thread.ticks == recording::totals_origin ||
        ++ended_count <= recording::most_threads_kept_apart || !can_be_continued(thread))
      return false;
  }
  CallStack(thread).pop_to(0);
  const EngineLock lock;
  if (spare_count == std::size(spares)) return false;
  forget_thread(thread);
  thread.slab().summed_threads = std::max(thread.slab().summed_threads, 1U);
  spares[spare_count++] = &thread;
  return true;
}

Thread* take_spare_thread() {
  for (size_t index = spare_count; index-- > 0;) {
    Thread& thread = *spares[index];
    if (!thread.is_vacant.exchange(false)) continue;
    spares[index] = spares[--spare_count];
    ++thread.slab().summed_threads;
    thread.signal_stack = {.ss_flags = SS_DISABLE};
    thread.has_toggled = false;
    thread.harness = {};
    thread.stack_after_load = 0;
    if (settings.simulates()) reset_simulation(thread);
    enlist_thread(thread);
    return &thread;
  }
  return nullptr;
}

void drop_spare_threads() {
  while (spare_count > 0) unmap_thread(*spares[--spare_count]);
  ended_count = 0;
}

}  // namespace tally::engine
