#include "symbols/dwarf/split_units.h"

#include "base/error.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/source_files.h"

namespace tally::dwarf {
namespace {

// .debug_cu_index is a hash table of ids, then a table with a row per unit and a column per
// section.
std::unordered_map<uint64_t, PackageOffsets> read_package_index(Cursor index) {
  const auto version = index.read<uint32_t>();
  const uint64_t columns = index.read<uint32_t>();
  index.skip(4);  // rows
  const uint64_t slots = index.read<uint32_t>();
  Cursor ids = index.part(slots * 8);
  Cursor rows = index.part(slots * 4);
  if (columns > 16) index.fail("has too many columns");

  std::unordered_map<uint64_t, PackageOffsets> units;
  while (!ids.at_end()) {
    const auto id = ids.read<uint64_t>();
    const uint64_t row = rows.read<uint32_t>();
    if (row == 0) continue;
    Cursor sections = index;
    Cursor offsets = index;
    offsets.skip(row * columns * 4);
    PackageOffsets& unit = units[id];
    for (uint64_t column = 0; column < columns; ++column) {
      const auto section = sections.read<uint32_t>();
      const auto offset = offsets.read<uint32_t>();
      if (section == DW_SECT_INFO) unit.info = offset;
      if (section == DW_SECT_ABBREV) unit.abbrev = offset;
      if (section == DW_SECT_STR_OFFSETS) unit.str_offsets = offset;
      if (section == DW_SECT_RNGLISTS && version == 5) unit.rnglists = offset;
    }
  }
  return units;
}

}  // namespace

SplitUnits::SplitUnits(const std::string& binary_path)
    : binary_folder_(real_folder_of(binary_path)) {
  if (auto package = ElfFile::try_open(binary_path + ".dwp")) {
    package_ = std::make_unique<DwarfFile>(std::move(*package), ".dwo");
    packaged_ = read_package_index(package_->cu_index.from(0));
  }
}

bool SplitUnits::open_in_file(const std::string& path, const Unit& skeleton) {
  std::optional<ElfFile> elf = ElfFile::try_open(path);
  if (!elf) return false;
  file_ = std::make_unique<DwarfFile>(std::move(*elf), ".dwo");
  for (uint64_t offset = 0; offset < file_->info.size(); offset = unit_->end()) {
    unit_ = std::make_unique<Unit>(*file_, offset, &skeleton);
    if (unit_->dwo_id() == skeleton.dwo_id()) return true;
  }
  return false;
}

Unit& SplitUnits::find(const Unit& skeleton) {
  if (const auto found = packaged_.find(skeleton.dwo_id()); found != packaged_.end()) {
    unit_ = std::make_unique<Unit>(*package_, found->second.info, &skeleton, found->second);
    return *unit_;
  }
  const std::string_view name = skeleton.string(skeleton.root()[Attribute::dwo_name]);
  const std::string recorded = join_path(skeleton.string(skeleton.root()[Attribute::folder]), name);
  for (const std::string& path :
       {recorded, join_path(binary_folder_, name), join_path(binary_folder_, base_name(name))}) {
    if (open_in_file(path, skeleton)) return *unit_;
  }
  fail("{} is missing or from another build", recorded);
}

}  // namespace tally::dwarf
