#include "symbols/dwarf/debug_info.h"

#include <algorithm>

#include "base/error.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"

namespace tally::dwarf {
namespace {

constexpr int longest_origin_chain = 16;
constexpr int deepest_local_class = 4;
constexpr int deepest_qualified_name = 64;
constexpr size_t most_open_units = 4096;

bool is_cpp(uint64_t language) {
  return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
         language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

}  // namespace

bool is_fortran(uint64_t language) {
  return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
         language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
         language == DW_LANG_Fortran08;
}

DebugInfo::DebugInfo(const ElfFile& file, std::string binary_path, WarningHandler complain,
                     Detail detail)
    : file_(file), binary_path_(std::move(binary_path)), complain_(std::move(complain)) {
  file_.detail = detail;
  try {
    if (std::optional<ElfFile> shared = find_supplementary_file(file)) {
      supplement_ = std::make_unique<DwarfFile>(std::move(*shared));
      supplement_->detail = detail;
      supplement_index_.emplace(*supplement_);
      file_.supplement = supplement_.get();
    }
  } catch (const Error& error) {
    complain_(error.what());
  }
}

Unit* DebugInfo::find_split_unit(const Unit& skeleton) {
  if (!skeleton.root()[Attribute::dwo_name]) return nullptr;
  try {
    if (!split_units_) split_units_.emplace(binary_path_, file_.elf.path());
    return &split_units_->find(skeleton);
  } catch (const Error& error) {
    complain_(error.what());
    return nullptr;
  }
}

std::vector<UnitRange> DebugInfo::ranges(Extent extent) {
  return extent == Extent::indexed ? index_.listed_ranges() : index_.all_ranges();
}

std::vector<uint64_t> DebugInfo::unit_offsets() {
  std::vector<uint64_t> offsets;
  for (uint64_t offset = 0; offset < file_.info.size();) {
    offsets.push_back(offset);
    uint8_t offset_size = 0;
    const Reader unit = file_.info.unit_at(offset, offset_size);
    offset = unit.offset() + unit.remaining();
  }
  return offsets;
}

Unit& DebugInfo::open_unit(uint64_t offset) {
  if (current_.unit != nullptr && current_.owned->offset() == offset) return *current_.unit;
  if (other_units_.size() > most_open_units) other_units_.clear();
  current_.unit = nullptr;
  current_.files.reset();
  current_.parents_below.clear();
  current_.owned = std::make_unique<Unit>(file_, offset);
  Unit* split = find_split_unit(*current_.owned);
  current_.unit = split != nullptr ? split : current_.owned.get();
  is_cpp_ = is_cpp(current_.unit->root()[Attribute::language].number);
  return *current_.unit;
}

DebugInfo::OpenUnit& DebugInfo::reach(uint64_t unit, uint64_t offset, bool is_shared,
                                      Entry& entry) {
  DwarfFile& file = open_unit(unit).file();
  if (is_shared && file.supplement == nullptr) fail("an entry is in a file that is missing");
  return read_entry({is_shared ? file.supplement : &file, offset}, entry);
}

Unit& DebugInfo::read_entry(uint64_t unit, uint64_t offset, bool is_shared, Entry& entry) {
  return *reach(unit, offset, is_shared, entry).unit;
}

std::string DebugInfo::qualifiers_of(uint64_t unit, uint64_t offset, bool is_shared) {
  Entry entry;
  return qualifiers(reach(unit, offset, is_shared, entry), offset, 0);
}

std::string DebugInfo::path_of(uint64_t unit, uint64_t offset, bool is_shared) {
  Entry entry;
  return path_of(reach(unit, offset, is_shared, entry), entry);
}

std::string DebugInfo::path_of(OpenUnit& open, const Entry& entry) {
  if (!entry[Attribute::file]) return {};
  if (!open.files) open.files.emplace(*open.unit);
  return open.files->path(entry[Attribute::file].number);
}

UnitCode DebugInfo::read_unit(uint64_t offset) {
  Unit& unit = open_unit(offset);
  const LineTable& table = current_.files.emplace(unit);
  const uint64_t language = unit.root()[Attribute::language].number;
  return {.rows = table.read_rows(),
          .scopes = read_scopes(unit),
          .is_from_gcc = unit.string(unit.root()[Attribute::producer]).starts_with("GNU "),
          .is_fortran = is_fortran(language),
          .is_split = &unit != current_.owned.get(),
          .file_count = static_cast<uint32_t>(table.file_count()),
          .path = [&table](uint32_t file) { return table.path(file); },
          .declaration = [this](uint64_t key) { return declaration(key); }};
}

DebugInfo::OpenUnit& DebugInfo::read_entry(Reference reference, Entry& entry) {
  OpenUnit* open = &current_;
  if (reference.file != &current_.unit->file() ||
      !AddressRange{current_.unit->offset(), current_.unit->end()}.contains(reference.offset)) {
    if (reference.file != &file_ && reference.file != supplement_.get()) {
      fail("a split unit refers to another");
    }
    UnitIndex& index = reference.file == &file_ ? index_ : *supplement_index_;
    const uint64_t start = index.unit_holding(reference.offset);
    open = &other_units_[{reference.file, start}];
    if (!open->owned) open->owned = std::make_unique<Unit>(*reference.file, start);
    open->unit = open->owned.get();
  }
  Reader cursor = open->unit->entries_from(reference.offset);
  open->unit->read(cursor, entry);
  return *open;
}

Declaration DebugInfo::declaration(uint64_t key) {
  if (key == no_declaration) return {};
  DwarfFile& file = current_.unit->file();
  return declaration({(key & in_supplement) != 0 ? file.supplement : &file, key & ~in_supplement},
                     0);
}

// Each attribute comes from the first entry that has it, on the way from the code to the source.
Declaration DebugInfo::declaration(Reference function, int depth) {
  Declaration result;
  Entry entry;
  OpenUnit* open = nullptr;
  for (int step = 0; function && step < longest_origin_chain; ++step) {
    open = &read_entry(function, entry);
    const Unit& unit = *open->unit;
    if (result.name.empty()) result.name = unit.string(entry[Attribute::name]);
    if (result.linkage_name.empty())
      result.linkage_name = unit.string(entry[Attribute::linkage_name]);
    if (result.line == 0) result.line = static_cast<uint32_t>(entry[Attribute::line].number);
    if (result.path.empty()) result.path = path_of(*open, entry);
    function = unit.reference(entry[Attribute::origin]);
  }
  // GCC gives no linkage name to what is static, local or in an unnamed namespace.
  if (is_cpp_ && result.linkage_name.empty() && !result.name.empty() &&
      depth < deepest_local_class) {
    result.qualifiers = qualifiers(*open, entry.offset, depth);
  }
  return result;
}

const std::vector<DebugInfo::Parent>& DebugInfo::parents_below(OpenUnit& open, uint64_t offset) {
  const auto [found, is_new] = open.parents_below.try_emplace(offset);
  if (!is_new) return found->second;
  Unit& unit = *open.unit;
  Reader cursor = unit.entries_from(offset);
  Entry entry;
  unit.read(cursor, entry);
  while (!cursor.at_end()) {
    unit.read(cursor, entry);
    if (entry.tag == 0) break;
    if (!entry.has_children) continue;
    const uint64_t start = entry.offset;
    unit.skip_children(cursor, entry);
    found->second.push_back({start, cursor.offset()});
  }
  return found->second;
}

// "outer::Class::" for the entry at `offset`.
std::string DebugInfo::qualifiers(OpenUnit& open, uint64_t offset, int depth) {
  std::string text;
  Entry entry = open.unit->root();
  for (int level = 0; level < deepest_qualified_name; ++level) {
    const std::vector<Parent>& parents = parents_below(open, entry.offset);
    const auto after = std::ranges::lower_bound(parents, offset, {}, &Parent::offset);
    if (after == parents.begin() || after[-1].end <= offset) break;
    const Reference parent{&open.unit->file(), after[-1].offset};
    read_entry(parent, entry);
    const std::string_view name = open.unit->string(entry[Attribute::name]);
    if (entry.tag == DW_TAG_subprogram) {
      const Declaration function = declaration(parent, depth + 1);
      text = (function.linkage_name.empty() ? function.qualifiers + function.name
                                            : short_name(function.linkage_name)) +
             "::";
    } else if (!name.empty()) {
      text.append(name).append("::");
    } else if (entry.tag == DW_TAG_structure_type || entry.tag == DW_TAG_class_type) {
      text += "{lambda}::";
    }
  }
  return text;
}

}  // namespace tally::dwarf
