#include "collect/heap_pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "collect/shared_memory.h"

namespace tally {

void prefer_huge_pages_for_heap() {
  if (limit_on(RLIMIT_AS) != RLIM_INFINITY || limit_on(RLIMIT_DATA) != RLIM_INFINITY) return;
  constexpr int largest_on_heap = 32 << 20;  // glibc's own limit
  constexpr int room = 256 << 20;
  mallopt(M_MMAP_THRESHOLD, largest_on_heap);
  mallopt(M_TRIM_THRESHOLD, 2 * room);
  mallopt(M_TOP_PAD, room);
  // The heap grows by the padding at the first block that does not fit.
  char* const old_end = static_cast<char*>(sbrk(0));
  void* volatile block = malloc(largest_on_heap / 2);
  free(block);
  madvise(old_end, static_cast<char*>(sbrk(0)) - old_end, MADV_HUGEPAGE);
}

}  // namespace tally
