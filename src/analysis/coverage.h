#pragma once

// A profile's line counts, by source file.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace tally {

// The count of each executable line, by its number.
using LineExecutions = std::map<uint32_t, uint64_t>;
size_t executed_lines(const LineExecutions& lines);

// Copies of a function, such as those of a header in several units, are one.
struct FunctionCoverage {
  std::string name;
  std::string symbol;  // or else the name
  uint32_t line = 0;
  uint64_t calls = 0;
  size_t lines = 0;  // executable ones, with those inlined from other files
  size_t executed = 0;
};

struct FileCoverage {
  SourceFile source;
  ModuleId module;  // one that has code from the file
  LineExecutions lines;
  std::vector<FunctionCoverage> functions;  // that start in the file, in the order of their lines
};

// In the order of their paths. System libraries whose sources are not at hand are left out.
std::vector<FileCoverage> coverage_of(const Profile& profile);

}  // namespace tally
