#pragma once

#include <cstdint>
#include <optional>

#include "collect/sample/locks/futex_table.h"
#include "profile/profile.h"

namespace tally {

struct KnownLock {
  LockKind kind = LockKind::mutex;
  uint64_t address = 0;  // at run time; 0 if the word that was slept on is not part of it
  bool names_owner = false;
};

// The lock that a thread with this named stack waits for, by the library's functions that it is in.
// Nothing for other sleeps on a futex, as in a join, a semaphore or a barrier.
std::optional<KnownLock> recognise_lock(const Profile& profile, StackId stack, const Futex& futex);

}  // namespace tally
