#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/breakdown.h"
#include "analysis/ownership.h"
#include "views/terminal.h"

namespace tally {

// What the text and JSON views share.
struct ViewOptions {
  Terminal terminal;
  std::vector<size_t> events;  // those to show; the first ranks the rows
  Grouping by = Grouping::function;
  SortKey sort = SortKey::self;
  // Of rows, or of the functions or files of a listing. Each view has its own default; 0 is all.
  std::optional<size_t> limit;
  bool bottom_up = false;  // of a tree
  bool show_startup = false;
  bool show_symbols = false;  // whole signatures in place of short names
  // What JSON holds besides the rows.
  bool show_branches = false;
  bool show_calls = false;
  bool show_instructions = false;

  // Only these are shown, and in full. They are indexed by id, or empty for no restriction.
  std::vector<bool> functions;
  std::vector<bool> files;
  uint32_t line = 0;                 // in those files, for data; 0 for any
  std::vector<std::string> objects;  // globs of data, by its name or its type's
  std::vector<std::string> source_folders;
  OwnershipRules ownership;
  size_t context = 3;  // lines around those that matter
  bool att_syntax = false;

  size_t main_event() const { return events.empty() ? 0 : events[0]; }
  size_t limit_or(size_t usual) const { return limit == 0 ? SIZE_MAX : limit.value_or(usual); }
  bool shows(FunctionId id) const { return functions.empty() || (id && functions[id.index]); }
  bool shows(FileId id) const { return files.empty() || (id && files[id.index]); }
  bool is_restricted() const { return !functions.empty() || !files.empty(); }
};

}  // namespace tally
