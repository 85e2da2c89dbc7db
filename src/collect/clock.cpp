#include "collect/clock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tally {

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
