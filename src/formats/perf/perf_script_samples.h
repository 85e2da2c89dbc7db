#pragma once

// Groups the lines of `perf script` into samples.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/perf/perf_script_lines.h"

namespace tally {

// The frames start with the innermost.
using PerfSampleVisitor =
    std::function<void(const PerfSampleLine&, std::span<const PerfFrameLine>)>;

// Returns what the text says of lost samples. Throws at a line that perf would not print.
std::vector<std::string> for_each_perf_sample(std::string_view name, std::string_view bytes,
                                              const PerfSampleVisitor& visit);

}  // namespace tally
