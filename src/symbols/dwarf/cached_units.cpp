#include "symbols/dwarf/cached_units.h"

#include <algorithm>
#include <set>

#include "symbols/debug_file.h"
#include "symbols/disk_cache.h"
#include "symbols/dwarf/debug_info.h"

namespace tally::dwarf {
namespace {

// A unit with all that it would otherwise look up on demand.
class StoredUnit {
public:
  static std::string record_of(const UnitCode& unit) {
    StoredUnit stored;
    for (uint32_t file = 0; file < unit.file_count; ++file) {
      stored.paths_.push_back(stored.add_text(unit.path(file)));
    }
    std::set<uint64_t> keys;
    for (const Scope& scope : unit.scopes.all) keys.insert(scope.declaration);
    for (const uint64_t key : keys) {
      const Declaration source = unit.declaration(key);
      stored.declarations_.push_back(
          {key, stored.add_text(source.name), stored.add_text(source.qualifiers),
           stored.add_text(source.linkage_name), stored.add_text(source.path), source.line});
    }
    std::string record = {unit.is_from_gcc, unit.is_fortran};
    each_list(unit, stored, [&](const auto& rows) { pack(record, rows); });
    return record;
  }

  // The result refers to this object.
  UnitCode read(std::string_view bytes) {
    Reader record("the cache", bytes);
    UnitCode unit{.is_from_gcc = record.read<bool>("flag"),
                  .is_fortran = record.read<bool>("flag")};
    each_list(unit, *this, [&](auto& rows) { unpack(record, rows); });
    unit.file_count = static_cast<uint32_t>(paths_.size());
    unit.path = [this](uint32_t file) { return text(paths_.at(file)); };
    unit.declaration = [this](uint64_t key) {
      const auto row = std::ranges::lower_bound(declarations_, key, {}, &DeclarationRow::key);
      return Declaration{text(row->name), text(row->qualifiers), text(row->linkage_name),
                         text(row->path), row->line};
    };
    return unit;
  }

private:
  using TextOffset = uint32_t;
  struct DeclarationRow {
    uint64_t key;
    TextOffset name, qualifiers, linkage_name, path;
    uint32_t line;
  };

  static void each_list(auto& unit, StoredUnit& stored, auto visit) {
    visit(unit.rows);
    visit(unit.scopes.all);
    visit(unit.scopes.pieces);
    visit(stored.paths_);
    visit(stored.declarations_);
    visit(stored.texts_);
  }

  TextOffset add_text(const std::string& text) {
    const auto offset = static_cast<TextOffset>(texts_.size());
    texts_.append(text).push_back('\0');
    return offset;
  }
  std::string text(TextOffset offset) const { return std::string(string_at(texts_, offset)); }

  std::vector<TextOffset> paths_;
  std::vector<DeclarationRow> declarations_;  // by key
  std::string texts_;
};

// Only what was read without complaint is kept, so that a later run complains again.
class CachedUnits : public Units {
public:
  CachedUnits(const ElfFile& file, const ElfFile* supplement, const std::string& binary_path,
              const WarningHandler& complain)
      : entry_("units", {&file, supplement}),
        source_(file, binary_path, [this, complain](const std::string& why) {
          is_sound_ = false;
          complain(why);
        }) {}
  ~CachedUnits() override { entry_.save(); }

  std::vector<UnitRange> ranges(Extent extent) override {
    const uint64_t key = UINT64_MAX - static_cast<uint64_t>(extent);
    std::vector<UnitRange> ranges;
    if (const std::optional<std::string> bytes = entry_.find(key)) {
      Reader record("the cache", *bytes);
      unpack(record, ranges);
      return ranges;
    }
    ranges = source_.ranges(extent);
    std::string record;
    pack(record, ranges);
    entry_.add(key, std::move(record));
    return ranges;
  }

  UnitCode read_unit(uint64_t offset) override {
    if (const std::optional<std::string> record = entry_.find(offset)) return stored_.read(*record);
    UnitCode unit = source_.read_unit(offset);
    if (!is_sound_ || unit.is_split || !entry_.has_room()) return unit;
    try {
      std::string record = StoredUnit::record_of(unit);
      unit = stored_.read(record);
      entry_.add(offset, std::move(record));
    } catch (const Error&) {
      return unit;  // the damage may be in a part that nobody asks for
    }
    return unit;
  }

private:
  bool is_sound_ = true;
  CacheEntry entry_;
  DebugInfo source_;
  StoredUnit stored_;
};

}  // namespace

std::unique_ptr<Units> open_dwarf(const ElfFile& file, const std::string& binary_path,
                                  const WarningHandler& complain) {
  const ElfSection* info = file.find_section(".debug_info");
  bool is_cached = info == nullptr || (info->header.sh_flags & SHF_COMPRESSED) != 0;
  std::optional<ElfFile> supplement;
  try {
    if (is_cached) supplement = find_supplementary_file(file);
  } catch (const Error&) {
    is_cached = false;
  }
  if (!is_cached) return std::make_unique<DebugInfo>(file, binary_path, complain);
  return std::make_unique<CachedUnits>(file, supplement ? &*supplement : nullptr, binary_path,
                                       complain);
}

}  // namespace tally::dwarf
