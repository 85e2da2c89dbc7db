#pragma once

#include "toolchain/assembler/assembly_unit.h"

namespace tally {

// Inserts a step of no size for each of the function's marks.
void turn_marks_into_steps(FunctionSteps& function, FunctionText& text);

}  // namespace tally
