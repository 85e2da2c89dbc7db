#pragma once

#include "freestanding/system.h"

namespace tally::compiled {

using freestanding::map_pages;

// A block of counts for each thread. A block outlives its thread, and passes with its counts to
// the next thread that has the same thread pointer, so no hook is needed at a thread's exit.
class ThreadBlocks {
public:
  void set_size(size_t size) { size_ = size; }

  // The calling thread's block, or null for want of memory. It is safe in a signal handler.
  char* own();

  template <typename Visit>
  void for_each(Visit visit) const {
    for (Header* block = __atomic_load_n(&first_, __ATOMIC_ACQUIRE); block != nullptr;
         block = block->next) {
      visit(reinterpret_cast<char*>(block + 1));
    }
  }

  // Zeroes all blocks and gives back their memory. They stay mapped for threads that still run.
  void clear() const;

private:
  struct alignas(64) Header {
    Header* next;
    const char* owner;
  };

  Header* first_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tally::compiled
