#pragma once

#include <cstdint>
#include <ctime>

namespace tally {

// Nanoseconds of CLOCK_MONOTONIC, the clock of every sample.
inline uint64_t sample_clock() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

// Keeps a steady beat. Beats that were missed are not made up for.
class Ticker {
public:
  explicit Ticker(uint64_t frequency) : period_(1'000'000'000 / frequency) {}

  uint64_t period() const { return period_; }
  uint64_t next() const { return next_; }
  uint64_t last() const { return next_ - period_; }

  // True once for each beat.
  bool is_due() {
    const uint64_t now = sample_clock();
    if (now < next_) return false;
    next_ += ((now - next_) / period_ + 1) * period_;
    return true;
  }

private:
  uint64_t period_;
  uint64_t next_ = sample_clock();
};

}  // namespace tally
