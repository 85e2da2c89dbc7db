#include "symbols/dwarf/locals.h"

#include "symbols/ranges.h"

namespace tally::dwarf {
namespace {

// `frame_base` is where the function's own locations count from.
Storage storage_in(Reader expression, Storage frame_base) {
  if (expression.at_end()) return {};
  const uint8_t operation = expression.byte();
  Storage storage;
  if (operation >= DW_OP_reg0 && operation <= DW_OP_reg31) {
    storage = {Storage::Kind::in_register, static_cast<uint8_t>(operation - DW_OP_reg0)};
  } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
    storage = {Storage::Kind::from_register, static_cast<uint8_t>(operation - DW_OP_breg0),
               static_cast<int64_t>(expression.signed_leb())};
  } else if (operation == DW_OP_call_frame_cfa) {
    storage.kind = Storage::Kind::from_frame;
  } else if (operation == DW_OP_fbreg) {
    storage = frame_base;
    if (storage.kind == Storage::Kind::in_register) storage.kind = Storage::Kind::from_register;
    storage.offset = static_cast<int64_t>(expression.signed_leb());
  }
  return expression.at_end() ? storage : Storage{};
}

}  // namespace

bool Locals::Scope::contains(uint64_t address) const {
  return std::ranges::any_of(code, [&](AddressRange range) { return range.contains(address); });
}

const std::vector<Locals::Function>& Locals::functions_of(uint64_t unit_offset) {
  const auto [found, is_new] = functions_.try_emplace(unit_offset);
  if (!is_new) return found->second;
  Unit& unit = types_.debug_info().open_unit(unit_offset);
  Entry entry;
  std::vector<AddressRange> ranges;
  for (Reader cursor = unit.entries_from(unit.root().offset); !cursor.at_end();) {
    unit.read(cursor, entry);
    if (entry.tag != DW_TAG_subprogram) continue;
    ranges.clear();
    unit.append_ranges(entry, ranges);
    for (const AddressRange& range : ranges) found->second.push_back({range, entry.offset});
  }
  std::ranges::sort(found->second, {}, start_of);
  return found->second;
}

void Locals::add_scope(EntryPlace place, int depth) {
  constexpr int deepest_nesting = 256;
  Entry entry;
  const size_t index = scopes_.size();
  const Unit& unit = types_.read(place, entry);
  scopes_.push_back({.place = place,
                     .is_function = entry.tag != DW_TAG_lexical_block,
                     .call_line = static_cast<uint32_t>(entry[Attribute::call_line].number)});
  unit.append_ranges(entry, scopes_.back().code);
  for (const EntryPlace child : types_.children_of(place)) {
    types_.read(child, entry);
    if (entry.tag == DW_TAG_variable || entry.tag == DW_TAG_formal_parameter) {
      scopes_[index].variables.push_back(child);
    } else if (entry.tag == DW_TAG_lexical_block || entry.tag == DW_TAG_inlined_subroutine) {
      if (depth < deepest_nesting) add_scope(child, depth + 1);
    }
  }
}

const std::vector<Locals::Scope>& Locals::scopes_around(uint64_t address) {
  if (!scopes_.empty() && scopes_[0].contains(address)) return scopes_;
  scopes_.clear();
  if (!units_) units_ = types_.debug_info().ranges(Units::Extent::all);
  const UnitRange* unit = row_holding(*units_, address);
  if (unit == nullptr) return scopes_;
  if (const Function* function = row_holding(functions_of(unit->unit), address))
    add_scope({unit->unit, function->offset}, 0);
  return scopes_;
}

Storage Locals::storage_of(EntryPlace variable, uint64_t address) {
  Entry entry;
  const Unit& unit = types_.read(scopes_.at(0).place, entry);
  const Storage frame_base =
      storage_in(unit.location_at(entry[Attribute::frame_base], address), {});
  const Unit& same_unit = types_.read(variable, entry);
  return storage_in(same_unit.location_at(entry[Attribute::location], address), frame_base);
}

}  // namespace tally::dwarf
