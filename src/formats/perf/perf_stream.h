#pragma once

#include <functional>

#include "formats/perf/perf_header.h"

namespace tally {

// The kernel's records in a perf.data file, unpacked and in the order of their times. perf's own
// records go to `header`, which also learns whether the file is cut. `on_progress` is called every
// few megabytes.
void for_each_perf_record(PerfHeader& header, std::string_view path,
                          const std::function<void(const PerfRecord&)>& visit,
                          const std::function<void()>& on_progress);

}  // namespace tally
