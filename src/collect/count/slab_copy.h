#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "collect/count/shared_session.h"
#include "recording/thread_slab.h"

namespace tally {

// A copy of the pages of a slab that its thread has touched. Reading the others through a mapping
// would allocate them, and a running thread's counts agree best when they are taken at once.
class SlabCopy {
public:
  SlabCopy(const SharedSession& session, uint32_t extent);

  // `offset` is aligned for T. Outside the slab, everything is zero.
  template <typename T = uint64_t>
  T at(uint64_t offset) const {
    T value{};
    if (const char* page = find_page(offset / page_size))
      std::memcpy(&value, page + offset % page_size / sizeof value * sizeof value, sizeof value);
    return value;
  }

private:
  static constexpr uint64_t page_size = 4096;
  static constexpr uint64_t group_size = 512;
  using PageGroup = std::array<const char*, group_size>;

  const char* find_page(uint64_t page) const {
    const uint64_t group = page / group_size;
    return group < groups_.size() && groups_[group] ? (*groups_[group])[page % group_size]
                                                    : nullptr;
  }

  std::vector<std::unique_ptr<char[]>> runs_;
  std::array<std::unique_ptr<PageGroup>, recording::extent_size / page_size / group_size> groups_;
};

}  // namespace tally
