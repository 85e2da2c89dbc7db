#include "runtime/profiler/exclusive.h"

#include <atomic>
#include <cerrno>

#include "freestanding/system.h"

extern "C" void tally_profiler_call_on_stack(void* context, void (*work)(void*), void* top);

namespace tally::profiler {

using namespace freestanding;

namespace {

std::atomic<bool> is_locked;
alignas(16) char own_stack[128 * 1024];

}  // namespace

void Exclusive::run(void (*work)(void*), void* context) {
  const int saved_errno = errno;
  const SignalsHeld held;
  while (is_locked.exchange(true, std::memory_order_acquire)) sleep_for_a_moment();
  tally_profiler_call_on_stack(context, work, own_stack + sizeof own_stack);
  is_locked.store(false, std::memory_order_release);
  errno = saved_errno;
}

void Exclusive::unlock_after_fork() { is_locked = false; }

}  // namespace tally::profiler
