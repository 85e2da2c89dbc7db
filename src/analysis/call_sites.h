#pragma once

#include <cstdint>
#include <vector>

#include "analysis/ownership.h"
#include "profile/profile.h"

namespace tally {

// The calls of a probed function from one line.
struct CallSite {
  FunctionId callee;
  FunctionId caller;  // that the line is written in; none if unknown
  FileId file;
  uint32_t line = 0;
  uint64_t calls = 0;
  std::vector<uint64_t> inclusive;  // for each event
};

// The most costly in `event` first.
std::vector<CallSite> call_sites_of(const Profile& profile, const Ownership& ownership,
                                    size_t event);

}  // namespace tally
