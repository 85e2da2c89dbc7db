#pragma once

#include "toolchain/assembler/assembly_unit.h"

namespace tally {

// Puts right the known ways in which compilers' line directives mislead, and turns each function's
// marks into steps of no size. Where the true line cannot be told, a step is left with none.
void repair_positions(AssemblyUnit& unit);

}  // namespace tally
