#include "symbols/dwarf/abbreviations.h"

#include <utility>

namespace tally::dwarf {
namespace {

constexpr uint32_t most_attributes = 1024;
constexpr uint64_t gnu_discriminator = 0x2136;  // DW_AT_GNU_discriminator, which dwarf.h lacks

Attribute attribute_named(uint64_t name) {
  // clang-format off
  switch (name) {
    case DW_AT_sibling: return Attribute::sibling;
    case DW_AT_name: return Attribute::name;
    case DW_AT_linkage_name: case DW_AT_MIPS_linkage_name: return Attribute::linkage_name;
    case DW_AT_abstract_origin: case DW_AT_specification: return Attribute::origin;
    case DW_AT_decl_file: return Attribute::file;
    case DW_AT_decl_line: return Attribute::line;
    case DW_AT_call_file: return Attribute::call_file;
    case DW_AT_call_line: return Attribute::call_line;
    case gnu_discriminator: return Attribute::discriminator;
    case DW_AT_low_pc: return Attribute::low_pc;
    case DW_AT_high_pc: return Attribute::high_pc;
    case DW_AT_ranges: return Attribute::ranges;
    case DW_AT_producer: return Attribute::producer;
    case DW_AT_language: return Attribute::language;
    case DW_AT_comp_dir: return Attribute::folder;
    case DW_AT_stmt_list: return Attribute::line_table;
    case DW_AT_dwo_name: case DW_AT_GNU_dwo_name: return Attribute::dwo_name;
    case DW_AT_GNU_dwo_id: return Attribute::dwo_id;
    case DW_AT_addr_base: case DW_AT_GNU_addr_base: return Attribute::addr_base;
    case DW_AT_str_offsets_base: return Attribute::str_offsets_base;
    case DW_AT_rnglists_base: return Attribute::rnglists_base;
    case DW_AT_GNU_ranges_base: return Attribute::dwo_ranges_base;
    case DW_AT_loclists_base: return Attribute::loclists_base;
    case DW_AT_type: return Attribute::type;
    case DW_AT_declaration: return Attribute::declaration;
    case DW_AT_byte_size: return Attribute::byte_size;
    case DW_AT_data_member_location: return Attribute::member_location;
    case DW_AT_bit_size: return Attribute::bit_size;
    case DW_AT_bit_offset: return Attribute::bit_offset;
    case DW_AT_data_bit_offset: return Attribute::data_bit_offset;
    case DW_AT_count: return Attribute::count;
    case DW_AT_lower_bound: return Attribute::lower_bound;
    case DW_AT_upper_bound: return Attribute::upper_bound;
    case DW_AT_data_location: return Attribute::data_location;
    case DW_AT_location: return Attribute::location;
    case DW_AT_frame_base: return Attribute::frame_base;
    default: return Attribute::ignored;
  }
  // clang-format on
}

// Of the entries for variables, members, parameters and most types, only the end matters.
bool has_wanted_attributes(uint64_t tag) {
  // clang-format off
  switch (tag) {
    case DW_TAG_compile_unit: case DW_TAG_partial_unit: case DW_TAG_skeleton_unit:
    case DW_TAG_subprogram: case DW_TAG_inlined_subroutine: case DW_TAG_entry_point:
    case DW_TAG_namespace: case DW_TAG_module:
    case DW_TAG_class_type: case DW_TAG_structure_type: case DW_TAG_union_type:
      return true;
    default:
      return false;
  }
  // clang-format on
}

}  // namespace

Abbreviation Abbreviations::parse_next() {
  const uint64_t tag = rest_.unsigned_leb();
  Abbreviation abbreviation{.tag = static_cast<uint16_t>(tag),
                            .has_children = rest_.byte() != 0,
                            .first_step = static_cast<uint32_t>(steps_.size())};
  const bool is_wanted = has_wanted_attributes(tag);
  for (uint32_t attributes = 0; attributes < most_attributes; ++attributes) {
    const uint64_t name = rest_.unsigned_leb();
    const uint64_t form = rest_.unsigned_leb();
    if (name == 0 && form == 0) return abbreviation;
    const uint64_t constant = form == DW_FORM_implicit_const ? rest_.signed_leb() : 0;
    Attribute attribute = attribute_named(name);
    const bool is_of_code = (is_wanted && attribute < Attribute::type) || name == DW_AT_sibling;
    if (detail_ == Detail::code && !is_of_code) attribute = Attribute::ignored;
    const int size = size_of_form(form, encoding_);
    if (attribute == Attribute::ignored && size != variable_size) {
      abbreviation.last_gap += static_cast<uint32_t>(size);
    } else {
      steps_.push_back({std::exchange(abbreviation.last_gap, 0), static_cast<uint16_t>(form),
                        attribute, static_cast<uint32_t>(constant)});
      ++abbreviation.steps;
    }
  }
  rest_.fail("an entry with too many attributes");
}

Abbreviation Abbreviations::parse_up_to(uint64_t code) {
  if (const auto found = others_.find(code); found != others_.end()) return found->second;
  while (true) {
    const uint64_t next = rest_.unsigned_leb();
    if (next == 0) {
      rest_ = rest_.part(0);  // what follows is another unit's
      rest_.fail("an abbreviation is missing");
    }
    const Abbreviation abbreviation = parse_next();
    if (next == in_order_.size() + 1) {
      in_order_.push_back(abbreviation);
    } else {
      others_.emplace(next, abbreviation);
    }
    if (next == code) return abbreviation;
  }
}

}  // namespace tally::dwarf
