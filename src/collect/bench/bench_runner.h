#pragma once

// Runs a program under the engine again and again, each time for one target.

#include "collect/count/count.h"

namespace tally {

struct BenchRequest {
  recording::BenchTarget target = recording::BenchTarget::nothing;
  std::vector<std::string> arguments;  // they follow the command
  uint64_t iterations = 0;
  uint32_t patience_seconds = 0;
  std::string region;
  bool shows_output = false;
};

struct BenchRun {
  ExitStatus status;
  ThreadCosts costs;  // of all its threads and processes
  std::string output;
  std::string errors;
};

class BenchRunner {
public:
  explicit BenchRunner(const CountOptions& options) : series_(options) {}

  BenchRun run(std::vector<std::string> command, const BenchRequest& request);
  // What the engine saw of the last run.
  const recording::BenchControl& seen() { return series_.control(); }
  CountSeries& series() { return series_; }

private:
  CountSeries series_;
};

// "crashed with SIGSEGV" or "exited with status 3".
std::string describe_failure(ExitStatus status);

}  // namespace tally
