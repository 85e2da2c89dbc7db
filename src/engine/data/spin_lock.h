#pragma once

#include "engine/support/system.h"

namespace tally::engine {

// Set for good when the process starts its second thread. All code is then translated again.
inline bool has_threads;

// For helpers, which may not wait for the EngineLock: its holder may be waiting for them.
class SpinLock {
public:
  void lock() {
    while (has_threads && is_held_.exchange(true, std::memory_order_acquire)) wait_until_free();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

  void wait_until_free() const {
    constexpr int patience = 100;
    constexpr int long_enough_to_sleep = 2 * patience;
    for (int spins = 0; is_held_.load(std::memory_order_acquire); ++spins) {
      if (spins < patience) {
        __builtin_ia32_pause();
      } else if (spins < long_enough_to_sleep) {
        system_call(SYS_sched_yield);
      } else {
        sleep_for_a_moment();
      }
    }
  }

private:
  std::atomic<bool> is_held_;
};

class Holding {
public:
  explicit Holding(SpinLock& lock) : lock_(lock) { lock_.lock(); }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding() { lock_.unlock(); }

private:
  SpinLock& lock_;
};

}  // namespace tally::engine
