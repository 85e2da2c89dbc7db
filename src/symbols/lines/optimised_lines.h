#pragma once

#include <span>
#include <vector>

#include "symbols/lines/module_run.h"

namespace tally {

// Whether GCC has marked the start of each statement; see statement_marks.h.
bool marks_statements(const dwarf::UnitCode& unit);

// Adds a count for each line of each function, from the binary alone.
void count_optimised_lines(const dwarf::UnitCode& unit, bool has_marks, std::vector<SpanRows> spans,
                           ModuleRun& run, Profile& profile);

}  // namespace tally
