#pragma once

// Which instructions stand for a line. A line's count is that of its first part: the `j = 0` of
// `for (j = 0; j < 5; j++)`, and the condition of a `while`.

#include <span>
#include <vector>

#include "symbols/lines/steps.h"

namespace tally {

// For each of the functions of one unit, the steps that stand for its lines, in ascending order.
// A line's count is the sum of the executions of all its steps, in all functions. Call
// repair_positions first.
std::vector<std::vector<uint32_t>> first_parts(std::span<const FunctionSteps> functions);

}  // namespace tally
