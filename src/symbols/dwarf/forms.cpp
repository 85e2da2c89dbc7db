#include "symbols/dwarf/forms.h"

namespace tally::dwarf {

Value read_value(Reader& cursor, uint64_t form, Encoding encoding) {
  if (form == DW_FORM_indirect) form = cursor.unsigned_leb();
  const auto skipped = [&](uint64_t size) {
    const uint64_t start = cursor.offset();
    cursor.skip(size);
    return Value{DW_FORM_block,
                 start << block_size_bits | (size >> block_size_bits == 0 ? size : 0)};
  };
  const auto value = [form](uint64_t number) { return Value{static_cast<uint16_t>(form), number}; };
  // clang-format off
  switch (form) {
    case DW_FORM_udata: case DW_FORM_ref_udata: case DW_FORM_strx: case DW_FORM_addrx:
    case DW_FORM_loclistx: case DW_FORM_rnglistx: case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
      return value(cursor.unsigned_leb());
    case DW_FORM_sdata: return value(cursor.signed_leb());
    case DW_FORM_string: return value(reinterpret_cast<uintptr_t>(cursor.string().data()));
    case DW_FORM_flag_present: return value(1);
    case DW_FORM_exprloc: case DW_FORM_block: return skipped(cursor.unsigned_leb());
    case DW_FORM_block1: return skipped(cursor.byte());
    case DW_FORM_block2: return skipped(cursor.read<uint16_t>());
    case DW_FORM_block4: return skipped(cursor.read<uint32_t>());
    case DW_FORM_data16: return skipped(16);
    default: break;
  }
  // clang-format on
  const int size = size_of_form(form, encoding);
  if (size == variable_size) cursor.fail("an attribute of unknown form");
  return value(cursor.number(static_cast<uint64_t>(size)));
}

}  // namespace tally::dwarf
