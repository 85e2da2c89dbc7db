#pragma once

// Turns the counts of a module's instructions into counts of its lines.

#include <cstdint>
#include <memory>
#include <set>
#include <unordered_set>
#include <vector>

#include "profile/profile.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/function_map.h"

namespace tally {

// A row of the line table, with the function and source file that it belongs to.
struct LinePart {
  FunctionId function;
  FileId file;
  uint32_t line = 0;
  const dwarf::LineRow* row = nullptr;

  bool has_line_of(const LinePart* other) const {
    return other != nullptr && other->line == line && other->file == file;
  }
};

class ModuleRun;

class LineCounter {
public:
  LineCounter(Profile& profile, ModuleId module, const ElfFile& binary, const FunctionMap& map);
  ~LineCounter();

  // Whether the profile has exact counts of instructions. Without them there is nothing to do.
  bool can_count() const { return run_ != nullptr; }

  // `parts` are in the order of their addresses. A unit that the profile has counts of is left out.
  void count_unit(const dwarf::UnitCode& unit, const std::vector<LinePart>& parts);

  // Call it after the last unit. It notes in the profile the sources that it needed and lacked.
  void finish();

private:
  void drop_lambda_entries();
  bool has_run(const Function& function) const;
  std::vector<bool> functions_with_other_copies() const;
  void doubt_lines_lost_in_copies();
  void note_missing_sources();

  Profile& profile_;
  ModuleId module_;
  std::unique_ptr<ModuleRun> run_;
  size_t first_row_;
  std::unordered_set<FunctionId> counted_before_;
  std::vector<FunctionId> optimised_;
  std::unordered_set<FunctionId> marked_;
  std::set<FileId> missing_sources_;
};

}  // namespace tally
