#pragma once

#include <map>
#include <span>
#include <string>

#include "symbols/lines/steps.h"

namespace tally {

// Puts right the known ways in which compilers' line tables mislead, and turns all marks into
// steps. Where the true line cannot be told, a step is left with none. It reads the source `files`.
void repair_positions(std::span<FunctionSteps> functions,
                      const std::map<uint32_t, std::string>& files, bool is_from_clang);

}  // namespace tally
