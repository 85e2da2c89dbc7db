#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/coverage.h"

namespace tally {

// The source, with "COUNT [LINE]" before each executable line, or "[LINE]" and "[U] [LINE]".
std::string lprof_listing(const LineExecutions& lines, std::string source, bool marks_unexecuted);

// Executed over executable lines, for each function and in all.
std::string lprof_summary(const std::vector<FileCoverage>& files);

}  // namespace tally
