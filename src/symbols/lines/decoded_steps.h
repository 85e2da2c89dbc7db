#pragma once

#include <cstdint>
#include <vector>

#include "symbols/lines/module_run.h"
#include "symbols/lines/steps.h"

namespace tally {

struct DecodedFunction {
  FunctionSteps function;           // with no positions yet
  std::vector<uint64_t> addresses;  // of its instructions
};

// It ends early at bytes that are no instruction.
DecodedFunction decode_steps(ModuleRun& run, const CodeSpan& span);

}  // namespace tally
