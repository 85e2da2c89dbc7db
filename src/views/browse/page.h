#pragma once

// A page is what one view shows of a profile. It knows nothing of keys or of the screen.

#include <cstdint>
#include <string>
#include <vector>

#include "views/browse/analyses.h"
#include "views/text_table.h"

namespace tally::browse {

// A place in the program. Any part may be unknown.
struct Spot {
  FunctionId function;
  FileId file;
  uint32_t line = 0;
  bool operator==(const Spot&) const = default;
};

// What a row stands for.
struct Entry {
  Spot spot;
  std::string text;     // what a search looks at
  uint64_t key = 0;     // tells it from others of the same spot: a tree's node, or an address
  uint64_t weight = 0;  // of code: its cost with the calls made there
  FunctionId callee;    // of code: the function called most often
  DataObjectId object;  // in the list of data
};

struct Pane {
  std::string title;
  TextTable table{{{"", true}}};
  std::vector<Entry> entries;  // one for each row
  size_t start = 0;            // the row for the cursor

  // Lines that have been broken to fit.
  void add_text(std::string_view text, Ink ink = Ink::plain, const Spot& spot = {});
};

// The code's page has two panes; all others have one.
using Page = std::vector<Pane>;

// Each starts on the spot's function if it can. `options.terminal` has the screen's width.
Page findings_page(Analyses& analyses, const ViewOptions& options);
Page functions_page(Analyses& analyses, const ViewOptions& options, const Spot& spot);
Page tree_page(Analyses& analyses, const ViewOptions& options, TreeDirection direction);
Page calls_page(Analyses& analyses, const ViewOptions& options, const Spot& spot);
// The first `shift` columns of the code are left out.
Page code_page(Analyses& analyses, const ViewOptions& options, const Spot& spot, size_t shift);
// The fields and lines of one object, or without one the list of all.
Page data_page(Analyses& analyses, DataObjectId object);
Page message_page(const ViewOptions& options, std::string_view message);
Page help_page();

// With the function's costliest line, or else its first, unless the spot has a line.
Spot with_line(Analyses& analyses, size_t event, Spot spot);

}  // namespace tally::browse
