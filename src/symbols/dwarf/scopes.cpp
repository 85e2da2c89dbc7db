#include "symbols/dwarf/scopes.h"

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

}  // namespace

Scopes::Scopes(Unit& unit) {
  struct Level {
    uint32_t scope = Scope::none;
    bool is_in_function = false;
  };
  std::vector<Level> outer;
  Level level;
  Entry entry;
  for (Cursor cursor = unit.entries_from(unit.root().offset); !cursor.at_end();) {
    unit.read(cursor, entry);
    if (entry.tag == 0) {
      if (outer.empty()) break;
      level = outer.back();
      outer.pop_back();
      continue;
    }
    Level inner = level;
    if (entry.tag == DW_TAG_subprogram) {
      inner = {add(unit, entry, Scope::none), true};
    } else if (entry.tag == DW_TAG_inlined_subroutine && level.scope != Scope::none) {
      if (const uint32_t call = add(unit, entry, level.scope); call != Scope::none)
        inner.scope = call;
    }
    if (!entry.has_children) continue;
    const bool may_skip = !outer.empty() && !may_hold_code(entry, level.is_in_function);
    if (may_skip && unit.jump_over_children(cursor, entry)) continue;
    if (outer.size() == deepest_nesting) cursor.fail("is nested too deeply");
    outer.push_back(level);
    level = inner;
  }
  std::ranges::stable_sort(pieces_, {}, start_of);
  pieces_ = without_overlaps(pieces_);
}

uint32_t Scopes::add(const Unit& unit, const Entry& entry, uint32_t caller) {
  ranges_.clear();
  unit.append_ranges(entry, ranges_);
  if (ranges_.empty()) return Scope::none;
  const auto scope = static_cast<uint32_t>(scopes_.size());
  for (const AddressRange& range : ranges_) pieces_.push_back({range, scope});
  if (pieces_.size() > most_ranges) unit.entries_from(entry.offset).fail("has too many ranges");

  const auto number = [&](Attribute name) { return static_cast<uint32_t>(entry[name].number); };
  const Reference declaration = caller == Scope::none ? Reference{&unit.file(), entry.offset}
                                                      : unit.reference(entry[Attribute::origin]);
  scopes_.push_back({declaration, caller, number(Attribute::call_file),
                     number(Attribute::call_line), number(Attribute::discriminator)});
  return scope;
}

uint32_t Scopes::innermost_at(uint64_t address) const {
  const Piece* piece = row_holding(pieces_, address);
  return piece != nullptr ? piece->scope : Scope::none;
}

uint32_t Scopes::outermost_at(uint64_t address) const {
  uint32_t scope = innermost_at(address);
  while (scope != Scope::none && scopes_[scope].caller != Scope::none)
    scope = scopes_[scope].caller;
  return scope;
}

}  // namespace tally::dwarf
