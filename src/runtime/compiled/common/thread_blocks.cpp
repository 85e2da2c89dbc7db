#include "runtime/compiled/common/thread_blocks.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>

#include "runtime/compiled/common/thread_slot.h"

namespace tally::compiled {

char* ThreadBlocks::own() {
  Header* block = __atomic_load_n(&first_, __ATOMIC_ACQUIRE);
  while (block != nullptr && block->owner != thread_pointer()) block = block->next;
  if (block == nullptr) {
    block = reinterpret_cast<Header*>(map_pages(sizeof(Header) + size_));
    if (block == nullptr) return nullptr;
    block->owner = thread_pointer();
    while (!__atomic_compare_exchange_n(&first_, &block->next, block, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
  }
  return reinterpret_cast<char*>(block + 1);
}

void ThreadBlocks::clear() const {
  const size_t in_first_page = freestanding::actual_page_size() - sizeof(Header);
  for_each([&](char* counts) {
    const bool is_rest_dropped =
        size_ > in_first_page &&
        madvise(counts + in_first_page, size_ - in_first_page, MADV_DONTNEED) == 0;
    std::memset(counts, 0, is_rest_dropped ? in_first_page : size_);
  });
}

}  // namespace tally::compiled
