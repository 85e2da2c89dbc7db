#include "engine/sim/last_level.h"

#include <algorithm>
#include <span>

namespace tally::engine {

uint64_t LastLevel::line_at(uint64_t set, uint32_t age) const {
  if (!has_tags()) return list_of(set)[age];
  const uint16_t tag = tags_of(set)[age];
  if (tag == 0) return 0;
  return ((zones().high_bits[tag >> 8] - 1) << 8 | (tag & UINT8_MAX)) << shape_.set_log2 | set;
}

void LastLevel::empty(uint64_t set) const {
  if (has_tags()) {
    std::ranges::fill(tags_of(set), 0);
  } else {
    std::fill_n(list_of(set), shape_.ways, 0);
  }
}

void LastLevel::give_up_tags() const {
  for (uint64_t set = 0; set < set_count(); ++set) {
    for (uint32_t age = 0; age < shape_.ways && tags_of(set)[age] != 0; ++age)
      list_of(set)[age] = line_at(set, age);
  }
  std::ranges::fill(zones().high_bits, 0);
  zones().have_run_out = true;
}

bool LastLevel::misses_in_other_zone(Thread& thread, const LastLevelShape& shape, uint64_t line) {
  const LastLevel cache(thread, shape);
  if (cache.has_tags()) {
    uint32_t number = cache.first_number_for(line);
    for (uint32_t tried = 0; tried < zone_count; ++tried, number = number % zone_count + 1) {
      uint64_t& high_bits = cache.zones().high_bits[number];
      if (high_bits == 0) high_bits = cache.zone_of(line);
      if (high_bits == cache.zone_of(line)) return cache.misses_by_tag(line, number);
    }
    cache.give_up_tags();
  }
  return cache.misses_in_list(line);
}

// All the lines leave before any comes back, so that they push out as few others as they can.
void LastLevel::move(uint64_t from, uint64_t size, uint64_t to) const {
  const uint64_t sets = set_count();
  const size_t bytes = align_up((sets + 1) * shape_.ways * sizeof(uint64_t), page_size);
  auto* const kept = reinterpret_cast<uint64_t*>(try_reserve(bytes));
  if (kept == nullptr) return;
  uint64_t* const moved = kept + shape_.ways;
  size_t moved_count = 0;
  for (uint64_t set = 0; set < sets; ++set) {
    const size_t moved_before = moved_count;
    size_t kept_count = 0;
    for (uint32_t age = shape_.ways; age-- > 0;) {
      const uint64_t address = line_at(set, age) << shape_.line_log2;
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
