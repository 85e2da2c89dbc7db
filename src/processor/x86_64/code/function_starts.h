#pragma once

#include "processor/instruction_set.h"

namespace tally::processor::x86_64 {

std::vector<uint64_t> guess_function_starts(const std::vector<CodeStretch>& stretches);

}  // namespace tally::processor::x86_64
