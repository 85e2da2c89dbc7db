#pragma once

#include <map>
#include <span>
#include <string>

#include "symbols/lines/steps.h"

namespace tally {

// Applies the repairs of repairs.h, and turns all marks into steps. Most need the source, which is
// looked for at `files`. If a function's is missing or does not fit its code, `lacks_source` is
// set.
void repair_positions(std::span<FunctionSteps> functions,
                      const std::map<uint32_t, std::string>& files, bool is_from_clang);

// Whether a repair that needs the source could change the count of this step's line.
bool may_need_repair(const Step& step);

}  // namespace tally
