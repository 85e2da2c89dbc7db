#pragma once

#include <vector>

#include "symbols/dwarf/section.h"
#include "symbols/dwarf/unit_code.h"

namespace tally::dwarf {

// Which unit describes which code, and where each unit starts.
class UnitIndex {
public:
  explicit UnitIndex(DwarfFile& file) : file_(file) {}

  // Sorted and disjoint. The first list comes from .debug_aranges alone, which is quick to read
  // but which clang does not write. The second also takes in the units that it leaves out.
  std::vector<UnitRange> listed_ranges();
  std::vector<UnitRange> all_ranges();

  // The start of the unit that holds this offset.
  uint64_t unit_holding(uint64_t offset);

private:
  std::vector<UnitRange> read_aranges();

  DwarfFile& file_;
  std::vector<uint64_t> starts_ = {0};  // as far as known
};

}  // namespace tally::dwarf
