#pragma once

#include <cstdint>
#include <vector>

#include "symbols/function_map.h"
#include "symbols/lines/steps.h"

namespace tally {

struct DecodedFunction {
  FunctionSteps function;           // with no positions yet
  std::vector<uint64_t> addresses;  // of its instructions
};

// It ends early at bytes that are no instruction.
DecodedFunction decode_steps(const ElfFile& binary, const FunctionMap& map, const CodeSpan& span);

}  // namespace tally
