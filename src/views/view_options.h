#pragma once

#include <cstdint>
#include <vector>

#include "analysis/breakdown.h"
#include "views/terminal.h"

namespace tally {

// What the text views share.
struct ViewOptions {
  Terminal terminal;
  std::vector<size_t> events;  // those to show; the first ranks the rows
  Grouping by = Grouping::function;
  SortKey sort = SortKey::self;
  size_t limit = SIZE_MAX;  // of rows, or of functions or files in a listing
  bool show_startup = false;
  bool show_symbols = false;  // whole signatures in place of short names

  size_t main_event() const { return events.empty() ? 0 : events[0]; }
};

}  // namespace tally
