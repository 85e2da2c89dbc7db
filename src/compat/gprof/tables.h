#pragma once

// gprof's two tables, in the columns that programs such as gprof2dot read.

#include <string>
#include <vector>

#include "formats/gmon/time_graph.h"

namespace tally {

struct GprofData {
  TimeGraph graph;
  std::vector<std::string> names;  // of the nodes; empty for a cycle
  double samples = 0;
  double samples_per_second = 0;
  uint64_t bytes_per_bin = 0;

  double seconds(double time) const { return time / samples_per_second; }
  double percent(double time) const { return samples > 0 ? 100 * time / samples : 0; }
};

struct GprofTableOptions {
  std::vector<bool> is_shown;  // for each node
  bool shows_unused = false;
  bool explains = true;
};

std::string gprof_flat_profile(const GprofData& data, const GprofTableOptions& options);
std::string gprof_call_graph(const GprofData& data, const GprofTableOptions& options);

}  // namespace tally
