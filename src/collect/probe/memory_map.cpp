#include "collect/probe/memory_map.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "collect/perf/proc_files.h"

namespace tally {

MemoryMap::MemoryMap(pid_t process) {
  const std::string text = read_kernel_file(fmt::format("/proc/{}/maps", process)).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    enum { range, inode = 4 };
    const auto fields = split(line, ' ');
    if (fields.size() <= inode) continue;
    const auto ends = split(fields[range], '-');
    const size_t after_inode = fields[inode].data() + fields[inode].size() - line.data();
    mappings_.push_back({{parse_unsigned(ends.front(), 16).value_or(0),
                          parse_unsigned(ends.back(), 16).value_or(0)},
                         std::string(trim(line.substr(after_inode)))});
  }
}

const MemoryMap::Mapping* MemoryMap::find(uint64_t address) const {
  const auto found = std::ranges::find_if(
      mappings_, [address](const Mapping& mapping) { return mapping.addresses.contains(address); });
  return found != mappings_.end() ? &*found : nullptr;
}

std::optional<uint64_t> MemoryMap::free_pages_near(AddressRange module, uint64_t size) const {
  constexpr uint64_t page = 4096;
  constexpr uint64_t lowest_address = 0x10000;
  constexpr uint64_t reach = INT32_MAX - page;
  size = (size + page - 1) / page * page;
  std::optional<uint64_t> below;
  std::optional<uint64_t> above;
  uint64_t gap_start = lowest_address;
  for (const Mapping& next : mappings_) {
    const uint64_t gap_end = next.addresses.start;
    if (gap_end >= gap_start + size) {
      if (gap_end <= module.start && module.end - (gap_end - size) < reach) below = gap_end - size;
      // The heap grows up from the start of a gap, and the stack down from the end of one.
      const uint64_t farthest = std::min(gap_end, (module.start + reach) / page * page) - size;
      const uint64_t start = next.name == "[stack]" ? gap_start : farthest;
      if (gap_start >= module.end && gap_start <= farthest) above = start;
    }
    if (next.name == "[stack]") break;
    gap_start = std::max(gap_start, next.addresses.end);
  }
  return below ? below : above;
}

}  // namespace tally
