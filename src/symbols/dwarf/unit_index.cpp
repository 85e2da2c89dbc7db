#include "symbols/dwarf/unit_index.h"

#include <unordered_set>

#include "base/error.h"
#include "symbols/dwarf/unit.h"
#include "symbols/ranges.h"

namespace tally::dwarf {
namespace {

constexpr size_t most_unit_ranges = 32 << 20;

// Every unit that has a copy of an inline function may claim the one that the linker kept, which
// is the first unit's.
std::vector<UnitRange> disjoint(std::vector<UnitRange> ranges) {
  std::ranges::sort(ranges, [](const UnitRange& a, const UnitRange& b) {
    return a.code.start != b.code.start ? a.code.start < b.code.start : a.unit > b.unit;
  });
  return without_overlaps(ranges);
}

void append_address_set(Reader set, uint8_t offset_size, std::vector<UnitRange>& ranges) {
  set.skip(2);  // version
  const uint64_t unit = set.number(offset_size);
  if (set.byte() != 8) set.fail("addresses are not of 64 bits");
  set.skip(offset_size == 4 ? 5 : 9);  // segment size, and padding to a multiple of 16
  while (set.remaining() >= 16) {
    const auto start = set.read<uint64_t>();
    const auto end = start + set.read<uint64_t>();
    if (is_live(start) && start < end) ranges.push_back({{start, end}, unit});
  }
}

}  // namespace

std::vector<UnitRange> UnitIndex::read_aranges() {
  std::vector<UnitRange> ranges;
  try {
    for (uint64_t offset = 0; offset < file_.aranges.size();) {
      uint8_t offset_size = 0;
      const Reader set = file_.aranges.unit_at(offset, offset_size);
      offset = set.offset() + set.remaining();
      append_address_set(set, offset_size, ranges);
    }
  } catch (const Error&) {
    return {};  // the units themselves say the same
  }
  return ranges;
}

std::vector<UnitRange> UnitIndex::listed_ranges() { return disjoint(read_aranges()); }

std::vector<UnitRange> UnitIndex::all_ranges() {
  std::vector<UnitRange> ranges = read_aranges();
  std::unordered_set<uint64_t> listed;
  for (const UnitRange& range : ranges) listed.insert(range.unit);
  if (!file_.info.from(0).at_end()) unit_holding(file_.info.size() - 1);
  std::vector<AddressRange> code;
  for (const uint64_t offset : starts_) {
    if (offset == file_.info.size() || listed.contains(offset)) continue;
    const Unit unit(file_, offset);
    code.clear();
    unit.append_ranges(unit.root(), code);
    for (const AddressRange& range : code) ranges.push_back({range, offset});
    if (ranges.size() > most_unit_ranges) fail(".debug_info has too many ranges");
  }
  return disjoint(std::move(ranges));
}

uint64_t UnitIndex::unit_holding(uint64_t offset) {
  while (starts_.back() <= offset) {
    uint8_t offset_size = 0;
    const Reader unit = file_.info.unit_at(starts_.back(), offset_size);
    starts_.push_back(unit.offset() + unit.remaining());
  }
  return std::ranges::upper_bound(starts_, offset)[-1];
}

}  // namespace tally::dwarf
