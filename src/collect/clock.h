#pragma once

#include <cstdint>
#include <ctime>

namespace tally {

// Nanoseconds of CLOCK_MONOTONIC, the clock of every sample.
inline uint64_t monotonic_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

// The processor's own clock, which code in the user's process reads, beside the kernel's.
struct TickReading {
  uint64_t ticks = 0;
  uint64_t nanoseconds = 0;

  static TickReading now();
  double nanoseconds_per_tick_since() const;
};

// For the thread that samples, once the command has started. The shortest time slice lets it run as
// soon as it wakes, even on a busy CPU (from Linux 6.12).
void ask_for_prompt_wakeups();

// Keeps a steady beat. Beats that were missed are not made up for.
class Ticker {
public:
  explicit Ticker(uint64_t frequency) : period_(1'000'000'000 / frequency) {}

  uint64_t period() const { return period_; }
  uint64_t next() const { return next_; }
  uint64_t last() const { return next_ - period_; }

  // True once for each beat.
  bool is_due() {
    const uint64_t now = monotonic_time();
    if (now < next_) return false;
    next_ += ((now - next_) / period_ + 1) * period_;
    return true;
  }

private:
  uint64_t period_;
  uint64_t next_ = monotonic_time();
};

}  // namespace tally
