#include "runtime/compiled/common/thread_blocks.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstdint>
#include <cstring>

#include "runtime/compiled/common/thread_slot.h"

namespace tally::compiled {

char* map_pages(size_t size) {
  char* pages = nullptr;
  asm volatile(
      "mov %[flags], %%r10d; mov $-1, %%r8; xor %%r9d, %%r9d; syscall"
      : "=a"(pages)
      : "a"(SYS_mmap), "D"(0L), "S"(size),
        "d"(PROT_READ | PROT_WRITE), [flags] "i"(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
      : "rcx", "r8", "r9", "r10", "r11", "memory");
  return reinterpret_cast<intptr_t>(pages) < 0 ? nullptr : pages;
}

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
  constexpr size_t in_first_page = 4096 - sizeof(Header);
  for_each([&](char* counts) {
    const bool is_rest_dropped =
        size_ > in_first_page &&
        madvise(counts + in_first_page, size_ - in_first_page, MADV_DONTNEED) == 0;
    std::memset(counts, 0, is_rest_dropped ? in_first_page : size_);
  });
}

}  // namespace tally::compiled
