#pragma once

// Measures each benchmark of a program in processes of its own; docs/bench.md says how.

#include <functional>
#include <optional>

#include "collect/collected.h"
#include "collect/count/count_options.h"

namespace tally {

struct BenchOptions {
  CountOptions count;              // its harness is worked out, unless it is given
  std::vector<std::string> names;  // or globs, of those to measure; empty for all
  uint64_t iterations = 0;         // of each timed loop; 0 goes by its cost
  std::map<std::string, uint64_t> iterations_by_name;  // over all threads

  std::function<void()> before_rerun;  // of a program with regions
  std::function<void(const std::string& name, size_t done, size_t all)> on_start;
  // `output` is the end of what a benchmark printed before it failed.
  std::function<void(const Benchmark&, const std::string& output)> on_result;
};

// "benchmark", "gtest" and "regions", in the order of Harness.
const std::vector<std::string>& harness_names();

// The profile is symbolized. The status is 1 if a benchmark failed.
Collected bench_program(BenchOptions options);

}  // namespace tally
