#pragma once

#include <iterator>

namespace tally {

// For a loop from the last element to the first. clang-tidy 14 cannot parse std::views::reverse.
template <typename Range>
auto reversed(const Range& range) {
  struct Reversed {
    const Range& range;
    auto begin() const { return std::rbegin(range); }
    auto end() const { return std::rend(range); }
  };
  return Reversed{range};
}

}  // namespace tally
