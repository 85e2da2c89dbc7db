#pragma once

#include <array>
#include <optional>
#include <vector>

#include "symbols/dwarf/abbreviations.h"
#include "symbols/dwarf/section.h"

namespace tally::dwarf {

// A debugging information entry. One with tag 0 ends a list of children.
class Entry {
public:
  uint64_t offset = 0;
  uint16_t tag = 0;
  bool has_children = false;

  Value operator[](Attribute attribute) const {
    const auto index = static_cast<size_t>(attribute);
    return (present_ >> index & 1) != 0 ? values_[index] : Value{};
  }

private:
  friend class Unit;
  uint64_t present_ = 0;
  std::array<Value, static_cast<size_t>(Attribute::ignored) + 1> values_;
};

// Where an entry is.
struct Reference {
  DwarfFile* file = nullptr;
  uint64_t offset = 0;

  explicit operator bool() const { return file != nullptr; }
  bool operator==(const Reference&) const = default;
};

// Where a unit's share of each section of a .dwp file starts.
struct PackageOffsets {
  uint64_t info = 0;
  uint64_t abbrev = 0;
  uint64_t str_offsets = 0;
  uint64_t rnglists = 0;
  uint64_t loclists = 0;
};

// One unit of .debug_info: it reads entries and interprets their values.
class Unit {
public:
  // A split unit takes its addresses and its line table from `skeleton`.
  Unit(DwarfFile& file, uint64_t offset, const Unit* skeleton = nullptr,
       const PackageOffsets& package = {});

  DwarfFile& file() const { return file_; }
  uint64_t offset() const { return offset_; }
  uint64_t end() const { return end_; }
  Encoding encoding() const { return encoding_; }
  const Entry& root() const { return root_; }
  uint64_t dwo_id() const { return dwo_id_; }
  const Unit& skeleton_or_self() const { return skeleton_ != nullptr ? *skeleton_ : *this; }

  // From the entry at this offset of the section to the end of the unit.
  Reader entries_from(uint64_t offset) const;
  void read(Reader& cursor, Entry& entry);
  // After reading `entry`, moves past its children if it says where they end.
  bool jump_over_children(Reader& cursor, const Entry& entry) const;
  // The same in any case. It uses `entry` up.
  void skip_children(Reader& cursor, Entry& entry);

  // These give nothing for an absent value, or one of the wrong kind.
  std::string_view string(Value value) const;
  Reference reference(Value value) const;
  Reader block(Value value) const;
  // The expression that holds at an address of the code.
  Reader location_at(Value location, uint64_t address) const;
  // Appends the entry's code, except what the linker discarded.
  void append_ranges(const Entry& entry, std::vector<AddressRange>& ranges) const;
  uint64_t indexed_address(uint64_t index) const;

private:
  uint64_t read_header();
  uint64_t address(Value value) const;
  Reader find_in_location_list(Value list, uint64_t address) const;
  void append_old_range_list(uint64_t offset, std::vector<AddressRange>& ranges) const;
  void append_range_list(Value list, std::vector<AddressRange>& ranges) const;

  DwarfFile& file_;
  const Unit* skeleton_;
  uint64_t offset_;
  uint64_t end_ = 0;
  Encoding encoding_;
  Reader entries_;
  std::optional<Abbreviations> abbreviations_;
  Entry root_;
  uint64_t dwo_id_ = 0;
  uint64_t base_address_ = 0;
  uint64_t str_offsets_base_ = 0;
  uint64_t rnglists_base_ = 0;
  uint64_t loclists_base_ = 0;
};

}  // namespace tally::dwarf
