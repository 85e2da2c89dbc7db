#pragma once

#include <cstdint>
#include <vector>

#include "analysis/costs.h"
#include "analysis/inclusive.h"
#include "profile/profile.h"

namespace tally {

// What each function of a symbolized profile cost. Rows are indexed by function id.
struct FunctionCosts {
  explicit FunctionCosts(const Profile& profile);

  std::vector<uint64_t> totals;
  std::vector<InclusiveSource> sources;
  Costs self;
  Costs inclusive;              // equal to `self` for an event that has no source
  std::vector<uint64_t> calls;  // meaningful if the profile has call counts

  bool has_inclusive(size_t event) const { return sources[event] != InclusiveSource::none; }
  bool ran(FunctionId function) const {
    return calls[function.index] != 0 || any_cost(inclusive[function.index]);
  }
};

}  // namespace tally
