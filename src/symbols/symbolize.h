#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace tally {

struct SymbolizeOptions {
  // Files to read in place of the modules with the same build id or, without one, the same name.
  std::vector<std::string> binaries;
  // Adds zero line counts for the units that never ran, in the modules whose sources are at hand.
  // It also works on a profile that has been symbolized before.
  bool include_unexecuted_units = false;
  // A library whose debug file in /usr/lib/debug has more bytes than this gets names, no lines.
  uint64_t library_debug_budget = UINT64_MAX;
};

// Gives a function, and a position where there is debug information, to each location that has no
// function yet. With an exact "instructions" event it also fills `line_counts`, under the functions
// of the binary. What cannot be read costs names, with a warning that is also kept in Run::notes.
void symbolize(Profile& profile, const SymbolizeOptions& options = {});

}  // namespace tally
