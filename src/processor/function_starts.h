#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tally::processor {

struct CodeStretch {
  uint64_t address = 0;
  std::string_view bytes;
};

// Where functions seem to start in sorted stretches of code that no table describes, judging by the
// instructions alone. The result is sorted.
std::vector<uint64_t> guess_function_starts(const std::vector<CodeStretch>& stretches);

}  // namespace tally::processor
