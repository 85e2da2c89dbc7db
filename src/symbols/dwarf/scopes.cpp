#include "symbols/dwarf/scopes.h"

#include <unordered_set>

#include "symbols/ranges.h"

namespace tally::dwarf {
namespace {

constexpr size_t deepest_nesting = 4096;
constexpr size_t most_ranges = 32 << 20;

// Only a class declared inside a function, such as a lambda's, holds the code of its members.
bool may_hold_code(const Entry& entry, bool is_in_function) {
  switch (entry.tag) {
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_subprogram:
      return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
      return is_in_function || !entry[Attribute::name];
    default:
      return false;
  }
}

class ScopeReader {
public:
  explicit ScopeReader(Unit& unit) : unit_(unit) {}
  Scopes read();

private:
  uint32_t add(const Entry& entry, uint32_t caller);

  Unit& unit_;
  Scopes scopes_;
  std::vector<AddressRange> ranges_;  // of the entry being added
  std::unordered_set<uint64_t> function_starts_;
};

Scopes ScopeReader::read() {
  struct Level {
    uint32_t scope = Scope::none;
    bool is_in_function = false;
  };
  std::vector<Level> outer;
  Level level;
  Entry entry;
  for (Reader cursor = unit_.entries_from(unit_.root().offset); !cursor.at_end();) {
    unit_.read(cursor, entry);
    if (entry.tag == 0) {
      if (outer.empty()) break;
      level = outer.back();
      outer.pop_back();
      continue;
    }
    Level inner = level;
    if (entry.tag == DW_TAG_subprogram) {
      inner = {add(entry, Scope::none), true};
    } else if (entry.tag == DW_TAG_inlined_subroutine && level.scope != Scope::none) {
      if (const uint32_t call = add(entry, level.scope); call != Scope::none) inner.scope = call;
    }
    if (!entry.has_children) continue;
    const bool may_skip = !outer.empty() && !may_hold_code(entry, level.is_in_function);
    if (may_skip && unit_.jump_over_children(cursor, entry)) continue;
    if (outer.size() == deepest_nesting) cursor.fail("nested too deeply");
    outer.push_back(level);
    level = inner;
  }
  std::ranges::stable_sort(scopes_.pieces, {}, start_of);
  scopes_.pieces = without_overlaps(scopes_.pieces);
  return std::move(scopes_);
}

uint32_t ScopeReader::add(const Entry& entry, uint32_t caller) {
  ranges_.clear();
  unit_.append_ranges(entry, ranges_);
  if (ranges_.empty()) return Scope::none;
  if (caller == Scope::none && !function_starts_.insert(ranges_[0].start).second) {
    return Scope::none;  // the linker folded it into an earlier function
  }
  const auto scope = static_cast<uint32_t>(scopes_.size());
  for (const AddressRange& range : ranges_) scopes_.pieces.push_back({range, scope});
  if (scopes_.pieces.size() > most_ranges) unit_.entries_from(entry.offset).fail("too many ranges");

  uint64_t declaration = entry.offset;
  if (caller != Scope::none) {
    const Reference origin = unit_.reference(entry[Attribute::origin]);
    declaration = !origin                        ? no_declaration
                  : origin.file == &unit_.file() ? origin.offset
                                                 : origin.offset | in_supplement;
  }
  const auto number = [&](Attribute name) { return static_cast<uint32_t>(entry[name].number); };
  scopes_.all.push_back({declaration, caller, number(Attribute::call_file),
                         number(Attribute::call_line), number(Attribute::discriminator)});
  return scope;
}

}  // namespace

Scopes read_scopes(Unit& unit) { return ScopeReader(unit).read(); }

uint32_t Scopes::innermost_at(uint64_t address) const {
  const Piece* piece = row_holding(pieces, address);
  return piece != nullptr ? piece->scope : Scope::none;
}

uint32_t Scopes::outermost_at(uint64_t address) const {
  uint32_t scope = innermost_at(address);
  while (scope != Scope::none && all[scope].caller != Scope::none) scope = all[scope].caller;
  return scope;
}

}  // namespace tally::dwarf
