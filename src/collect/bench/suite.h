#pragma once

// What differs between the kinds of harness.

#include <memory>

#include "collect/bench/bench.h"
#include "collect/bench/bench_runner.h"

namespace tally {

struct BenchResult {
  BenchRun run;  // the last, with the costs of `iterations`
  BenchmarkOutcome outcome = BenchmarkOutcome::measured;
  std::string remark;
  uint64_t iterations = 0;
  std::vector<bool> is_inexact;  // for each counted event: its calls may not add up
};

class Suite {
public:
  Suite(const BenchOptions& options, BenchRunner& runner) : options_(options), runner_(runner) {}
  Suite(const Suite&) = delete;
  Suite& operator=(const Suite&) = delete;
  virtual ~Suite() = default;

  // Throws if there are none.
  virtual std::vector<std::string> list() = 0;
  virtual BenchResult measure(const std::string& name) = 0;
  // How the run that made the list ended.
  ExitStatus status_of_listing() const { return listing_status_; }

protected:
  const std::string& program() const { return options_.count.command[0]; }
  // The command without the arguments that start so.
  std::vector<std::string> command_without(std::string_view prefix) const;
  // The standard output of a run that must not start any benchmark.
  std::string listing(std::vector<std::string> command, std::vector<std::string> arguments);
  static BenchResult failure(BenchRun run);

  const BenchOptions& options_;
  BenchRunner& runner_;
  ExitStatus listing_status_;
};

std::unique_ptr<Suite> google_benchmark_suite(const BenchOptions& options, BenchRunner& runner);
std::unique_ptr<Suite> google_test_suite(const BenchOptions& options, BenchRunner& runner);
std::unique_ptr<Suite> region_suite(const BenchOptions& options, BenchRunner& runner);

// The last few lines that a run printed.
std::string end_of_output(const BenchRun& run, size_t lines);

}  // namespace tally
