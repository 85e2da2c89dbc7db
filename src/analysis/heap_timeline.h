#pragma once

// One process's heap over time.

#include <optional>
#include <vector>

#include "analysis/heap_sites.h"

namespace tally {

// That of the process with the highest peak; null if the profile has none with any blocks.
const ProcessHeap* largest_heap(const Profile& profile);

// For each row of the stack costs, its bytes in this heap at a time or, without one, at the peak.
std::vector<uint64_t> live_bytes(const Profile& profile, const ProcessHeap& heap,
                                 std::optional<uint64_t> time);

struct HeapTimeline {
  // It stacks the `most_sites` that were largest over time or at the peak, and then all the rest.
  HeapTimeline(const Profile& profile, const ProcessHeap& heap, const HeapSites& all_sites,
               size_t most_sites);

  uint64_t total_at(size_t point) const;

  // The bytes of each point stand until the next. The peak's are of an instant, so the point after
  // it has the same time.
  std::vector<uint64_t> times;
  size_t peak = 0;
  std::vector<uint32_t> sites;
  std::vector<std::vector<uint64_t>> bytes;  // for each of those and the rest, by point
};

}  // namespace tally
