#pragma once

#include <string>
#include <vector>

#include "symbols/dwarf/unit.h"
#include "symbols/dwarf/unit_code.h"

namespace tally::dwarf {

// A unit's part of .debug_line.
class LineTable {
public:
  explicit LineTable(const Unit& unit);

  // Empty if the table has no such file.
  std::string path(uint64_t file) const;
  size_t file_count() const { return files_.size(); }

  // Runs the table's program. The rows are sorted, and leave out discarded code.
  std::vector<LineRow> read_rows() const;

private:
  struct Name {
    Value text;
    uint64_t folder = 0;
  };
  class Machine;

  void read_old_names(Reader& header);
  std::vector<Name> read_names(Reader& header) const;

  const Unit& unit_;
  Encoding encoding_;
  Reader program_{".debug_line", {}};
  uint8_t instruction_size_ = 1;
  bool starts_as_statement_ = true;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 1;
  std::string_view operand_counts_;  // of the standard opcodes, from 1 up
  std::vector<Name> folders_;
  std::vector<Name> files_;
};

}  // namespace tally::dwarf
