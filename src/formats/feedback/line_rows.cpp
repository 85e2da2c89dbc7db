#include "formats/feedback/line_rows.h"

#include <set>

#include "symbols/debug_file.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/symbolize.h"

namespace tally {

Profile all_line_rows(const ElfFile& binary) {
  const ElfFile file = find_debug_file(binary).value_or(binary);
  if (!has_dwarf(file)) return {};
  dwarf::DebugInfo debug_info(file, binary.path(), [](const std::string&) {});
  std::set<uint64_t> units;
  for (const dwarf::UnitRange& range : debug_info.ranges(dwarf::Units::Extent::all))
    units.insert(range.unit);
  std::vector<uint64_t> starts;
  for (const uint64_t unit : units) {
    for (const dwarf::LineRow& row : debug_info.read_unit(unit).rows) {
      if (row.code.start != row.code.end) starts.push_back(row.code.start);
    }
  }
  return describe_addresses({binary.path(), binary.build_id()}, starts);
}

}  // namespace tally
