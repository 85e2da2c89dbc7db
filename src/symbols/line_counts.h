#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "profile/profile.h"
#include "symbols/dwarf/debug_info.h"

namespace tally {

// A row of the line table, with the function and source file that it belongs to.
struct LinePart {
  FunctionId function;
  FileId file;
  uint32_t line = 0;
  bool is_cold = false;
  const dwarf::LineRow* row = nullptr;
  uint64_t count = 0;  // of its first instruction
};

// How often each instruction of a module ran.
class InstructionCounts {
public:
  InstructionCounts(const Profile& profile, ModuleId module, size_t event);
  uint64_t at(uint64_t address) const;
  // How often the conditional branch at `address` was not taken.
  uint64_t falls_through(uint64_t address) const;
  // Sets the count of each part. They must be in the order of their addresses.
  void fill(std::span<LinePart> parts) const;

private:
  const Profile& profile_;
  ModuleId module_;
  mutable std::optional<std::map<uint64_t, uint64_t>> untaken_;  // rarely needed
  std::vector<std::pair<uint64_t, uint64_t>> counts_;            // by address
};

// Optimising GCC marks the start of every statement with a row of its own, wherever the statement's
// instructions went. Many of those rows are empty.
bool marks_statements(const dwarf::UnitCode& unit);

// Turns the parts of one unit's lines into one count per line and function.
void count_lines(std::vector<LinePart> parts, const dwarf::UnitCode& unit, const ElfFile& binary,
                 const InstructionCounts& counts, std::vector<LineCount>& lines);

// Where a lambda starts on a line of the function around it, that line counts for the latter
// alone. Only the rows from `first_row` on are examined.
void drop_lambda_entries(Profile& profile, size_t first_row);

}  // namespace tally
