#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "symbols/dwarf/forms.h"

namespace tally::dwarf {

// The attributes that tally reads. All others are skipped.
enum class Attribute : uint8_t {
  sibling,
  name,
  linkage_name,
  origin,  // DW_AT_abstract_origin or DW_AT_specification
  file,    // of the declaration
  line,
  call_file,
  call_line,
  discriminator,
  low_pc,
  high_pc,
  ranges,
  // Only a unit's first entry has these.
  producer,
  language,
  folder,
  line_table,
  dwo_name,
  dwo_id,
  addr_base,
  str_offsets_base,
  rnglists_base,
  dwo_ranges_base,
  loclists_base,
  // Only for Detail::data.
  type,
  declaration,
  byte_size,
  member_location,
  bit_size,
  bit_offset,
  data_bit_offset,
  count,
  lower_bound,
  upper_bound,
  data_location,
  location,
  frame_base,
  ignored,
};

// Naming code needs little, and is quicker for passing over the rest.
enum class Detail : uint8_t { code, data };

// Skip `gap` bytes, then read one value.
struct Step {
  uint32_t gap = 0;
  uint16_t form = 0;
  Attribute attribute = Attribute::ignored;
  uint32_t constant = 0;  // for DW_FORM_implicit_const
};

// How to read the entries of one shape. Runs of unwanted fixed-size values are jumped in one go.
struct Abbreviation {
  uint16_t tag = 0;
  bool has_children = false;
  uint32_t first_step = 0;
  uint32_t steps = 0;
  uint32_t last_gap = 0;
};

// A unit's abbreviations, parsed as far as they are asked for.
class Abbreviations {
public:
  Abbreviations(Reader table, Encoding encoding, Detail detail)
      : rest_(table), encoding_(encoding), detail_(detail) {}

  Abbreviation find(uint64_t code) {
    return code - 1 < in_order_.size() ? in_order_[code - 1] : parse_up_to(code);
  }
  std::span<const Step> steps(const Abbreviation& abbreviation) const {
    return {steps_.data() + abbreviation.first_step, abbreviation.steps};
  }

private:
  Abbreviation parse_up_to(uint64_t code);
  Abbreviation parse_next();

  Reader rest_;
  Encoding encoding_;
  Detail detail_;
  std::vector<Abbreviation> in_order_;  // those numbered 1, 2, 3..., as compilers do
  std::unordered_map<uint64_t, Abbreviation> others_;
  std::vector<Step> steps_;
};

}  // namespace tally::dwarf
