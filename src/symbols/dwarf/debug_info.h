#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/warnings.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/dwarf/split_units.h"
#include "symbols/dwarf/unit_index.h"

namespace tally::dwarf {

bool is_fortran(uint64_t language);

// The DWARF in `file`. What is missing but leaves the lines usable goes to `complain`.
class DebugInfo : public Units {
public:
  DebugInfo(const ElfFile& file, std::string binary_path, WarningHandler complain,
            Detail detail = Detail::code);

  std::vector<UnitRange> ranges(Extent extent) override;
  UnitCode read_unit(uint64_t offset) override;

  std::vector<uint64_t> unit_offsets();
  // Its split part, if it has one. A unit lasts until another is opened.
  Unit& open_unit(uint64_t offset);
  // These open `unit`, and take an entry that it refers to. `is_shared` is for the supplement's.
  Unit& read_entry(uint64_t unit, uint64_t offset, bool is_shared, Entry& entry);
  std::string qualifiers_of(uint64_t unit, uint64_t offset, bool is_shared);
  std::string path_of(uint64_t unit, uint64_t offset, bool is_shared);

private:
  // An entry that has children, and the offset after them.
  struct Parent {
    uint64_t offset = 0;
    uint64_t end = 0;
  };
  struct OpenUnit {
    Unit* unit = nullptr;
    std::unique_ptr<Unit> owned;
    std::optional<LineTable> files;
    std::map<uint64_t, std::vector<Parent>> parents_below;  // by their own parent's offset
  };

  Unit* find_split_unit(const Unit& skeleton);
  OpenUnit& read_entry(Reference reference, Entry& entry);
  OpenUnit& reach(uint64_t unit, uint64_t offset, bool is_shared, Entry& entry);
  static std::string path_of(OpenUnit& open, const Entry& entry);
  Declaration declaration(uint64_t key);
  Declaration declaration(Reference function, int depth);
  std::string qualifiers(OpenUnit& open, uint64_t offset, int depth);
  static const std::vector<Parent>& parents_below(OpenUnit& open, uint64_t offset);

  DwarfFile file_;
  UnitIndex index_{file_};
  std::unique_ptr<DwarfFile> supplement_;
  std::optional<UnitIndex> supplement_index_;
  std::string binary_path_;
  WarningHandler complain_;
  std::optional<SplitUnits> split_units_;

  OpenUnit current_;
  bool is_cpp_ = false;
  // Those that link-time optimisation and dwz refer to.
  std::map<std::pair<DwarfFile*, uint64_t>, OpenUnit> other_units_;
};

}  // namespace tally::dwarf
