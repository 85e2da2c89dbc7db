#include "symbols/dwarf/unit.h"

namespace tally::dwarf {
namespace {

bool is_indexed_address(uint16_t form) {
  return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
         (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

bool is_indexed_string(uint16_t form) {
  return form == DW_FORM_strx || form == DW_FORM_GNU_str_index ||
         (form >= DW_FORM_strx1 && form <= DW_FORM_strx4);
}

void append_if_live(std::vector<AddressRange>& ranges, uint64_t start, uint64_t end) {
  if (is_live(start) && start < end) ranges.push_back({start, end});
}

}  // namespace

Unit::Unit(DwarfFile& file, uint64_t offset, const Unit* skeleton, const PackageOffsets& package)
    : file_(file),
      skeleton_(skeleton),
      offset_(offset),
      entries_(file.info.unit_at(offset, encoding_.offset_size)) {
  end_ = entries_.offset() + entries_.remaining();
  const uint64_t abbreviations = package.abbrev + read_header();
  abbreviations_.emplace(file.abbrev.from(abbreviations), encoding_,
                         skeleton_or_self().file_.detail);
  Reader cursor = entries_;
  read(cursor, root_);

  if (root_[Attribute::dwo_id]) dwo_id_ = root_[Attribute::dwo_id].number;
  if (skeleton == nullptr) {
    str_offsets_base_ = root_[Attribute::str_offsets_base].number;
    rnglists_base_ = root_[Attribute::rnglists_base].number;
    loclists_base_ = root_[Attribute::loclists_base].number;
    base_address_ = address(root_[Attribute::low_pc]);
  } else {
    // A split unit's tables start right after their headers.
    const uint64_t length_size = encoding_.offset_size == 8 ? 12 : 4;
    str_offsets_base_ = package.str_offsets + (encoding_.version >= 5 ? length_size + 4 : 0);
    rnglists_base_ = package.rnglists + length_size + 8;
    loclists_base_ = package.loclists + length_size + 8;
    base_address_ = skeleton->base_address_;
  }
}

// Returns the offset of the abbreviations.
uint64_t Unit::read_header() {
  encoding_.version = entries_.read<uint16_t>();
  if (encoding_.version < 2 || encoding_.version > 5) entries_.fail("an unknown version");
  const uint8_t type = encoding_.version >= 5 ? entries_.byte() : uint8_t{DW_UT_compile};
  if (encoding_.version >= 5) encoding_.address_size = entries_.byte();
  const uint64_t abbreviations = entries_.number(encoding_.offset_size);
  if (encoding_.version < 5) encoding_.address_size = entries_.byte();
  if (encoding_.address_size != 8) entries_.fail("addresses are not of 64 bits");
  if (type == DW_UT_skeleton || type == DW_UT_split_compile) dwo_id_ = entries_.read<uint64_t>();
  if (type == DW_UT_type || type == DW_UT_split_type) entries_.skip(8U + encoding_.offset_size);
  return abbreviations;
}

Reader Unit::entries_from(uint64_t offset) const {
  Reader cursor = entries_;
  cursor.skip(offset - cursor.offset());
  return cursor;
}

void Unit::read(Reader& cursor, Entry& entry) {
  entry.offset = cursor.offset();
  entry.present_ = 0;
  const uint64_t code = cursor.unsigned_leb();
  const Abbreviation abbreviation = code == 0 ? Abbreviation{} : abbreviations_->find(code);
  entry.tag = abbreviation.tag;
  entry.has_children = abbreviation.has_children;
  for (const Step& step : abbreviations_->steps(abbreviation)) {
    cursor.skip(step.gap);
    const auto index = static_cast<size_t>(step.attribute);
    entry.present_ |= uint64_t{1} << index;
    entry.values_[index] = step.form == DW_FORM_implicit_const
                               ? Value{step.form, step.constant}
                               : read_value(cursor, step.form, encoding_);
  }
  cursor.skip(abbreviation.last_gap);
}

bool Unit::jump_over_children(Reader& cursor, const Entry& entry) const {
  const Reference sibling = reference(entry[Attribute::sibling]);
  if (sibling.file != &file_) return false;
  cursor.skip(sibling.offset - cursor.offset());
  return true;
}

void Unit::skip_children(Reader& cursor, Entry& entry) {
  for (size_t depth = 0;; read(cursor, entry)) {
    if (entry.has_children && !jump_over_children(cursor, entry)) ++depth;
    if (entry.tag == 0 && depth > 0) --depth;
    if (depth == 0) return;
  }
}

std::string_view Unit::string(Value value) const {
  if (is_indexed_string(value.form)) {
    const uint64_t slot = str_offsets_base_ + value.number * encoding_.offset_size;
    return file_.str.from(file_.str_offsets.from(slot).number(encoding_.offset_size)).string();
  }
  switch (value.form) {
    case DW_FORM_string:
      return reinterpret_cast<const char*>(value.number);
    case DW_FORM_strp:
      return file_.str.from(value.number).string();
    case DW_FORM_line_strp:
      return file_.line_str.from(value.number).string();
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      return file_.supplement != nullptr ? file_.supplement->str.from(value.number).string() : "";
    default:
      return {};
  }
}

Reference Unit::reference(Value value) const {
  if (value.form >= DW_FORM_ref1 && value.form <= DW_FORM_ref_udata) {
    return {&file_, offset_ + value.number};
  }
  if (value.form == DW_FORM_ref_addr) return {&file_, value.number};
  const bool is_shared = value.form == DW_FORM_GNU_ref_alt || value.form == DW_FORM_ref_sup4 ||
                         value.form == DW_FORM_ref_sup8;
  return {is_shared ? file_.supplement : nullptr, value.number};
}

uint64_t Unit::indexed_address(uint64_t index) const {
  const Unit& owner = skeleton_or_self();
  const uint64_t slot = owner.root_[Attribute::addr_base].number + index * sizeof(uint64_t);
  return owner.file_.addr.from(slot).read<uint64_t>();
}

uint64_t Unit::address(Value value) const {
  return is_indexed_address(value.form) ? indexed_address(value.number) : value.number;
}

void Unit::append_ranges(const Entry& entry, std::vector<AddressRange>& ranges) const {
  if (const Value list = entry[Attribute::ranges]) {
    return encoding_.version >= 5 ? append_range_list(list, ranges)
                                  : append_old_range_list(list.number, ranges);
  }
  const Value high = entry[Attribute::high_pc];
  if (!high) return;
  const uint64_t start = address(entry[Attribute::low_pc]);
  const bool is_absolute = high.form == DW_FORM_addr || is_indexed_address(high.form);
  append_if_live(ranges, start, is_absolute ? address(high) : start + high.number);
}

void Unit::append_old_range_list(uint64_t offset, std::vector<AddressRange>& ranges) const {
  if (skeleton_ != nullptr) offset += skeleton_->root_[Attribute::dwo_ranges_base].number;
  Reader list = skeleton_or_self().file_.ranges.from(offset);
  for (uint64_t base = base_address_;;) {
    const auto start = list.read<uint64_t>();
    const auto end = list.read<uint64_t>();
    if (start == 0 && end == 0) return;
    if (start == UINT64_MAX) {
      base = end;
    } else if (base == base_address_ || is_live(base)) {
      append_if_live(ranges, base + start, base + end);
    }
  }
}

void Unit::append_range_list(Value list, std::vector<AddressRange>& ranges) const {
  uint64_t offset = list.number;
  if (list.form == DW_FORM_rnglistx) {
    const uint64_t slot = rnglists_base_ + list.number * encoding_.offset_size;
    offset = rnglists_base_ + file_.rnglists.from(slot).number(encoding_.offset_size);
  }
  Reader cursor = file_.rnglists.from(offset);
  uint64_t base = base_address_;
  for (uint8_t kind = cursor.byte(); kind != DW_RLE_end_of_list; kind = cursor.byte()) {
    const auto next_address = [&] {
      return kind <= DW_RLE_startx_length ? indexed_address(cursor.unsigned_leb())
                                          : cursor.read<uint64_t>();
    };
    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
      base = next_address();
    } else if (kind == DW_RLE_offset_pair) {
      const uint64_t start = base + cursor.unsigned_leb();
      const uint64_t end = base + cursor.unsigned_leb();
      if (is_live(base)) append_if_live(ranges, start, end);
    } else if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx) {
      const uint64_t start = next_address();
      append_if_live(ranges, start, next_address());
    } else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length) {
      const uint64_t start = next_address();
      append_if_live(ranges, start, start + cursor.unsigned_leb());
    } else {
      cursor.fail("a range of unknown kind");
    }
  }
}

}  // namespace tally::dwarf
