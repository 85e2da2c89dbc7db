#pragma once

// How the values of attributes are encoded.

#include <dwarf.h>

#include <cstdint>

#include "base/reader.h"

namespace tally::dwarf {

struct Encoding {
  uint16_t version = 0;
  uint8_t offset_size = 4;
  uint8_t address_size = 8;
};

// An attribute as stored. Unit turns it into a string, an address or a reference.
struct Value {
  uint16_t form = 0;    // 0 if the attribute is absent
  uint64_t number = 0;  // for DW_FORM_string, a pointer to the text

  explicit operator bool() const { return form != 0; }
};

constexpr int variable_size = -1;

inline int size_of_form(uint64_t form, Encoding encoding) {
  // clang-format off
  switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const:
      return 0;
    case DW_FORM_data1: case DW_FORM_ref1: case DW_FORM_flag: case DW_FORM_strx1:
    case DW_FORM_addrx1:
      return 1;
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2:
      return 2;
    case DW_FORM_strx3: case DW_FORM_addrx3:
      return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_ref_sup4: case DW_FORM_strx4:
    case DW_FORM_addrx4:
      return 4;
    case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sup8: case DW_FORM_ref_sig8:
      return 8;
    case DW_FORM_data16:
      return 16;
    case DW_FORM_addr:
      return encoding.address_size;
    case DW_FORM_ref_addr:
      return encoding.version <= 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp: case DW_FORM_line_strp: case DW_FORM_sec_offset: case DW_FORM_strp_sup:
    case DW_FORM_GNU_ref_alt: case DW_FORM_GNU_strp_alt:
      return encoding.offset_size;
    default:
      return variable_size;
  }
  // clang-format on
}

// A block or a 16-byte constant has the form DW_FORM_block. Its number is its offset in the
// section, and below that its size, or 0 if that does not fit.
constexpr int block_size_bits = 16;
Value read_value(Reader& cursor, uint64_t form, Encoding encoding);

// Whether the linker kept the code that debug information places at this address.
inline bool is_live(uint64_t address) { return address > 1 && address < UINT64_MAX - 1; }

}  // namespace tally::dwarf
