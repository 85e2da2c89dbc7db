#include "engine/sim/last_level.h"

#include <algorithm>
#include <span>

namespace tally::engine {

uint64_t LastLevel::address_at(uint64_t set, uint32_t age) const {
  if (!is_packed()) return list_of(set)[age] << shape_.line_log2;
  const uint64_t tag = tags_of(set)[(stored_order_of(set) ^ first_order) >> 4 * age & 15];
  return tag != 0 ? ((tag - 1) << shape_.set_log2 | set) << shape_.line_log2 : 0;
}

void LastLevel::empty(uint64_t set) const {
  if (is_packed()) {
    std::ranges::fill(tags_of(set), 0);
  } else {
    std::fill_n(list_of(set), shape_.ways, 0);
  }
}

// All the lines leave before any comes back, so that they push out as few others as they can.
void LastLevel::move(uint64_t from, uint64_t size, uint64_t to) const {
  const uint64_t sets = uint64_t{1} << shape_.set_log2;
  const size_t bytes = align_up((sets + 1) * shape_.ways * sizeof(uint64_t), page_size);
  auto* const kept = reinterpret_cast<uint64_t*>(try_reserve(bytes));
  if (kept == nullptr) return;
  uint64_t* const moved = kept + shape_.ways;
  size_t moved_count = 0;
  for (uint64_t set = 0; set < sets; ++set) {
    const size_t moved_before = moved_count;
    size_t kept_count = 0;
    for (uint32_t age = shape_.ways; age-- > 0;) {
      const uint64_t address = address_at(set, age);
      if (address == 0) continue;
      (address - from < size ? moved[moved_count++] : kept[kept_count++]) = address;
    }
    if (moved_count == moved_before) continue;
    empty(set);
    for (const uint64_t address : std::span(kept, kept_count)) misses_line(address);
  }
  for (const uint64_t address : std::span(moved, moved_count)) misses_line(address - from + to);
  release(kept, bytes);
}

}  // namespace tally::engine
