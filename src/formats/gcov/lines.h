#pragma once

#include <string_view>
#include <vector>

#include "formats/gcov/unit.h"

namespace tally::gcov {

struct CountedLine {
  size_t function = 0;  // its index in the unit
  std::string_view file;
  uint32_t line = 0;
  uint64_t count = 0;
};

// The executable lines of a unit whose flow is solved, by the rules of its compiler's own gcov.
// Summed over the functions, a line's counts give the figure in gcov's listing.
std::vector<CountedLine> count_lines(const Unit& unit);

}  // namespace tally::gcov
