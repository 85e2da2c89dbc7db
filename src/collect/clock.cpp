#include "collect/clock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "processor/in_process.h"

namespace tally {

// The narrowest of a few tries, since the scheduler may come between the readings.
TickReading TickReading::now() {
  TickReading best;
  uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const uint64_t before = processor::read_ticks();
    const uint64_t time = monotonic_time();
    const uint64_t width = processor::read_ticks() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    best = {before + width / 2, time};
  }
  return best;
}

double TickReading::nanoseconds_per_tick_since() const {
  const TickReading end = now();
  return static_cast<double>(end.nanoseconds - nanoseconds) /
         static_cast<double>(end.ticks - ticks);
}

void ask_for_prompt_wakeups() {
  constexpr uint64_t shortest_slice = 100'000;
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.slice = shortest_slice;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace tally
