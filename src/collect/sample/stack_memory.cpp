#include "collect/sample/stack_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cstring>

namespace tally {
namespace {

std::optional<uint64_t> word_in(std::string_view bytes, uint64_t offset) {
  uint64_t word = 0;
  if (offset > bytes.size() || bytes.size() - offset < sizeof word) return std::nullopt;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

// Reads a byte of each page in turn, and stops at the first that is not mapped.
template <size_t count>
void touch_pages(pid_t thread, uint64_t first, uint64_t step) {
  std::array<char, count> bytes{};
  std::array<iovec, count> pages{};
  for (size_t i = 0; i < count; ++i) pages[i] = {reinterpret_cast<void*>(first + i * step), 1};
  const iovec sink{bytes.data(), count};
  process_vm_readv(thread, &sink, 1, pages.data(), count, 0);
}

}  // namespace

std::optional<uint64_t> CopiedStack::read_stack(uint64_t address) {
  const auto word = word_in(bytes_, address - start_);
  was_too_short_ |= !word && address >= start_;
  return word;
}

std::optional<uint64_t> LiveStack::read_stack(uint64_t address) {
  if (const auto word = word_in({bytes_.data(), size_}, address - start_)) return word;
  start_ = address & ~(page_size - 1);
  const iovec sink{bytes_.data(), bytes_.size()};
  const iovec pages[] = {{reinterpret_cast<void*>(start_), page_size},
                         {reinterpret_cast<void*>(start_ + page_size), page_size}};
  size_ = static_cast<size_t>(std::max(process_vm_readv(thread_, &sink, 1, pages, 2, 0), 0L));
  return word_in({bytes_.data(), size_}, address - start_);
}

void fill_stack_holes(pid_t thread, uint64_t sp) {
  touch_pages<17>(thread, sp, LiveStack::page_size);
  touch_pages<32>(thread, sp, -LiveStack::page_size);
}

}  // namespace tally
