#include "collect/sample/locks/futex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

namespace tally {

std::optional<FutexWait> FutexWait::of_call(uint64_t number, uint64_t address, uint64_t operation,
                                            uint64_t value) {
  constexpr int lock_pi_with_clock = 13;  // FUTEX_LOCK_PI2, which older headers lack
  // A wait with a timeout goes on under the second number after a stop, with the same arguments.
  if (number != SYS_futex && number != SYS_restart_syscall) return std::nullopt;
  switch (static_cast<int>(operation) & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return FutexWait{address, Call::plain, static_cast<uint32_t>(value)};
    case FUTEX_WAIT_BITSET:
      return FutexWait{address, Call::with_bits, static_cast<uint32_t>(value)};
    case FUTEX_LOCK_PI:
    case lock_pi_with_clock:
      return FutexWait{address, Call::inheriting_priority};
    default:
      return std::nullopt;
  }
}

// A robust mutex has its owner's id in the word.
bool FutexWait::suits_a_mutex() const {
  return address % sizeof(uint64_t) == 0 &&
         (call == Call::inheriting_priority || value == contended || (value & FUTEX_WAITERS) != 0);
}

std::optional<MutexState> MutexState::read(pid_t thread, uint64_t address) {
  MutexState state;
  const iovec sink{&state, sizeof state};
  const iovec source{reinterpret_cast<void*>(address), sizeof state};
  if (process_vm_readv(thread, &sink, 1, &source, 1, 0) != sizeof state) return std::nullopt;
  return state;
}

}  // namespace tally
