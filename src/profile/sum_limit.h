#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace tally {

// Below this no sum wraps, and the difference of two fits a signed number.
constexpr uint64_t largest_sum = INT64_MAX;

// Throws, naming the file and `what`, if the sum would pass the limit.
void add_within_limit(uint64_t& sum, uint64_t value, std::string_view file, std::string_view what);

// Refuses profiles whose totals, inclusive costs or counts, alone or added up, pass the limit.
class SumLimit {
public:
  void add(std::string_view file, const Profile& profile);

private:
  std::map<std::string, uint64_t> sums_;
};

}  // namespace tally
