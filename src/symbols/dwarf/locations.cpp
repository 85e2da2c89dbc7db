// The part of Unit that reads expressions, and the lists that choose among them by address.

#include "symbols/dwarf/unit.h"

namespace tally::dwarf {
namespace {

Reader no_expression() { return {".debug_info", {}}; }

}  // namespace

Reader Unit::block(Value value) const {
  if (value.form != DW_FORM_block) return no_expression();
  return entries_from(value.number >> block_size_bits).part(value.number % (1 << block_size_bits));
}

Reader Unit::location_at(Value location, uint64_t address) const {
  if (!location || location.form == DW_FORM_block) return block(location);
  if (encoding_.version >= 5) return find_in_location_list(location, address);
  // GCC's split form of the older lists is not read.
  if (skeleton_ != nullptr) return no_expression();
  Reader list = file_.loc.from(location.number);
  for (uint64_t base = base_address_;;) {
    const auto start = list.read<uint64_t>();
    const auto end = list.read<uint64_t>();
    if (start == 0 && end == 0) return no_expression();
    if (start == UINT64_MAX) {
      base = end;
      continue;
    }
    const Reader expression = list.part(list.read<uint16_t>());
    if (AddressRange{base + start, base + end}.contains(address)) return expression;
  }
}

Reader Unit::find_in_location_list(Value list, uint64_t address) const {
  uint64_t offset = list.number;
  if (list.form == DW_FORM_loclistx) {
    const uint64_t slot = loclists_base_ + list.number * encoding_.offset_size;
    offset = loclists_base_ + file_.loclists.from(slot).number(encoding_.offset_size);
  }
  Reader cursor = file_.loclists.from(offset);
  uint64_t base = base_address_;
  for (uint8_t kind = cursor.byte(); kind != DW_LLE_end_of_list; kind = cursor.byte()) {
    const auto next_address = [&] {
      return kind <= DW_LLE_startx_length ? indexed_address(cursor.unsigned_leb())
                                          : cursor.read<uint64_t>();
    };
    AddressRange code;
    if (kind == DW_LLE_base_address || kind == DW_LLE_base_addressx) {
      base = next_address();
      continue;
    }
    if (kind == DW_LLE_offset_pair) {
      code = {base + cursor.unsigned_leb(), base + cursor.unsigned_leb()};
    } else if (kind == DW_LLE_start_end || kind == DW_LLE_startx_endx) {
      code = {next_address(), next_address()};
    } else if (kind == DW_LLE_start_length || kind == DW_LLE_startx_length) {
      code.start = next_address();
      code.end = code.start + cursor.unsigned_leb();
    } else {
      break;
    }
    const Reader expression = cursor.part(cursor.unsigned_leb());
    if (code.contains(address)) return expression;
  }
  return no_expression();
}

}  // namespace tally::dwarf
