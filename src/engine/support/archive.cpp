#include "engine/support/archive.h"

namespace tally::engine {

void Archive::copy(void* memory, size_t offset, size_t size) const {
  if (job_ == Job::save) std::memcpy(start_ + offset, memory, size);
  if (job_ == Job::restore) std::memcpy(memory, start_ + offset, size);
}

size_t Archive::take_pages(size_t size) {
  return std::exchange(next_page_, next_page_ + align_up(size, page_size));
}

void Archive::keep_pages(void* memory, size_t size, int protection) {
  if (size == 0) return;
  const size_t offset = take_pages(size);
  const bool is_mapped =
      restores() &&
      !is_error(system_call(SYS_mmap, memory, size, protection,
                            MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file_, file_offset_ + offset));
  is_mapped ? void(system_call(SYS_madvise, memory, size, MADV_DONTDUMP))
            : copy(memory, offset, size);
}

void Archive::keep_code(void* code, size_t size) {
  size >= huge_page_size / 2 ? copy(code, take_pages(size), size)
                             : keep_pages(code, size, PROT_READ | PROT_WRITE | PROT_EXEC);
}

}  // namespace tally::engine
