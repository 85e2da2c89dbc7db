#pragma once

// Figures about functions that only some profiles can give.

#include <cstdint>
#include <vector>

#include "profile/profile.h"

namespace tally {

// In nanoseconds, over the `calls` that were timed.
struct Latency {
  uint64_t calls = 0;
  uint64_t median = 0;
  uint64_t percentile_99 = 0;
  uint64_t maximum = 0;
};
// Indexed by function id; empty if no calls were timed.
std::vector<Latency> call_latencies(const Profile& profile);

// How one cost differed between the ranks of a parallel job. The pointers are into the profile.
class RankBalance {
public:
  RankBalance(const Profile& profile, size_t event, bool inclusive);

  // Null where there is no figure. With no function it is that of the whole rank.
  const RankSpread* of(FunctionId function = {}) const;

private:
  const RankSpread* whole_ = nullptr;
  std::vector<const RankSpread*> functions_;
};

}  // namespace tally
