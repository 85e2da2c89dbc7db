#pragma once

// A heap profile's blocks, by the line of the user's that asked for them.

#include <string>
#include <vector>

#include "analysis/ownership.h"
#include "profile/profile.h"

namespace tally {

// Whether its first event is one of the heap's.
bool is_heap_profile(const Profile& profile);
// Whether its leaked bytes are merely those that were live at some moment.
bool shows_live_bytes(const Profile& profile);

struct HeapSite {
  struct Range {
    uint64_t least = 0;
    uint64_t most = 0;
    uint64_t blocks = 0;
  };

  FunctionId function;
  FileId file;
  uint32_t line = 0;
  std::vector<uint64_t> costs;
  std::vector<Range> sizes;  // both in rising order
  std::vector<Range> lifetimes;
  uint64_t regrowths = 0;
  uint64_t outgrown_bytes = 0;
  uint64_t mapped_bytes = 0;
};

struct HeapSites {
  HeapSites(const Profile& profile, const Ownership& ownership);

  // Indexes of those with a cost, the most costly in this event first.
  std::vector<uint32_t> ranked(size_t event) const;

  std::vector<HeapSite> all;
  std::vector<uint32_t> of_row;  // for each row of the stack costs
};

// "load (orders.cpp:12)".
std::string name_of(const Profile& profile, const HeapSite& site);

}  // namespace tally
