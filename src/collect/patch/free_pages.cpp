#include "collect/patch/free_pages.h"

#include <algorithm>

#include "processor/processor.h"

namespace tally {

std::optional<uint64_t> free_pages_near(const std::vector<MappedCode>& map, AddressRange module,
                                        uint64_t size) {
  constexpr uint64_t page = processor::smallest_page_size;
  constexpr uint64_t lowest_address = 0x10000;
  constexpr uint64_t reach = INT32_MAX - page;
  size = (size + page - 1) / page * page;
  std::optional<uint64_t> below;
  std::optional<uint64_t> above;
  uint64_t gap_start = lowest_address;
  for (const MappedCode& next : map) {
    const uint64_t gap_end = next.start;
    if (gap_end >= gap_start + size) {
      if (gap_end <= module.start && module.end - (gap_end - size) < reach) below = gap_end - size;
      // The heap grows up from the start of a gap, and the stack down from the end of one.
      const uint64_t farthest = std::min(gap_end, (module.start + reach) / page * page) - size;
      const uint64_t start = next.path == "[stack]" ? gap_start : farthest;
      if (gap_start >= module.end && gap_start <= farthest) above = start;
    }
    if (next.path == "[stack]") break;
    gap_start = std::max(gap_start, next.end);
  }
  return below ? below : above;
}

}  // namespace tally
