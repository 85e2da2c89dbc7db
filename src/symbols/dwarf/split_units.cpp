#include "symbols/dwarf/split_units.h"

#include "base/error.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/source_files.h"

namespace tally::dwarf {
namespace {

// .debug_cu_index is a hash table of ids, then a table with a row per unit and a column per
// section.
std::unordered_map<uint64_t, PackageOffsets> read_package_index(Reader index) {
  const auto version = index.read<uint32_t>();
  const uint64_t columns = index.read<uint32_t>();
  index.skip(4);  // rows
  const uint64_t slots = index.read<uint32_t>();
  Reader ids = index.part(slots * 8);
  Reader rows = index.part(slots * 4);
  if (columns > 16) index.fail("too many columns");

  std::unordered_map<uint64_t, PackageOffsets> units;
  while (!ids.at_end()) {
    const auto id = ids.read<uint64_t>();
    const uint64_t row = rows.read<uint32_t>();
    if (row == 0) continue;
    Reader sections = index;
    Reader offsets = index;
    offsets.skip(row * columns * 4);
    PackageOffsets& unit = units[id];
    for (uint64_t column = 0; column < columns; ++column) {
      const auto section = sections.read<uint32_t>();
      const auto offset = offsets.read<uint32_t>();
      if (section == DW_SECT_INFO) unit.info = offset;
      if (section == DW_SECT_ABBREV) unit.abbrev = offset;
      if (section == DW_SECT_STR_OFFSETS) unit.str_offsets = offset;
      if (section == DW_SECT_RNGLISTS && version == 5) unit.rnglists = offset;
      if (section == DW_SECT_LOCLISTS && version == 5) unit.loclists = offset;
    }
  }
  return units;
}

}  // namespace

SplitUnits::SplitUnits(const std::string& binary_path, const std::string& debug_path)
    : folders_{real_folder_of(binary_path), real_folder_of(debug_path)} {
  std::set<std::string> stems;
  for (const std::string& path : {binary_path, debug_path}) {
    for (const std::string& name : {path, real_path_of(path)}) {
      stems.insert(name);
      if (name.ends_with(".debug")) stems.insert(name.substr(0, name.rfind('.')));
    }
  }
  for (const std::string& folder : debug_folders()) {
    stems.insert({folder + real_path_of(binary_path), join_path(folder, base_name(binary_path))});
  }
  for (const std::string& stem : stems) {
    std::optional<ElfFile> file = ElfFile::try_open(stem + ".dwp");
    if (!file) continue;
    DwarfFile& package = packages_.emplace_back(std::move(*file), ".dwo");
    for (const auto& [id, offsets] : read_package_index(package.cu_index.from(0))) {
      packaged_.try_emplace(id, &package, offsets);
    }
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
    const auto& [package, offsets] = found->second;
    unit_ = std::make_unique<Unit>(*package, offsets.info, &skeleton, offsets);
    return *unit_;
  }
  const std::string_view name = skeleton.string(skeleton.root()[Attribute::dwo_name]);
  const std::string recorded = join_path(skeleton.string(skeleton.root()[Attribute::folder]), name);
  if (open_in_file(recorded, skeleton)) return *unit_;
  for (const std::string& folder : folders_) {
    for (const std::string_view end : {name, base_name(name)}) {
      if (open_in_file(join_path(folder, end), skeleton)) return *unit_;
    }
  }
  fail("{} is missing or from another build", recorded);
}

}  // namespace tally::dwarf
