#pragma once

#include <span>

#include "symbols/function_map.h"
#include "symbols/line_counts.h"

namespace tally {

// Counts the lines of one unit by the rule of -ql, which follows the control flow. If the unit
// seems optimised, it adds nothing to `profile.line_counts` and returns false.
bool count_unoptimised_lines(std::span<const LinePart> parts, const dwarf::UnitCode& unit,
                             const ElfFile& binary, const FunctionMap& map,
                             const InstructionCounts& counts, Profile& profile);

}  // namespace tally
