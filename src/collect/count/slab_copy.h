#pragma once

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
    const uint64_t page = offset / page_size;
    if (page < pages_.size() && pages_[page] != nullptr) {
      std::memcpy(&value, pages_[page] + offset % page_size / sizeof value * sizeof value,
                  sizeof value);
    }
    return value;
  }

private:
  static constexpr uint64_t page_size = 4096;

  std::vector<std::unique_ptr<char[]>> runs_;
  std::vector<const char*> pages_;
};

}  // namespace tally
