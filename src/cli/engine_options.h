#pragma once

#include "cli/options.h"
#include "collect/count/count_options.h"

namespace tally {

// The options of `tally count`, which `tally sim` and `tally profile` share.
class EngineOptions {
public:
  static constexpr uint64_t usual_stacks = 500'000;

  explicit EngineOptions(Options& options, bool may_start_paused = true);

  // After parsing, and after the simulation's settings.
  void apply(CountOptions& count) const;

private:
  std::vector<std::string> toggles_;
  bool paused_ = false;
  bool stacks_ = false;
  uint64_t most_stacks_ = usual_stacks;
  bool repeatable_ = false;
  bool reuses_code_ = true;
  uint64_t code_cache_megabytes_ = 384;
  uint64_t hot_after_ = recording::EngineSettings().hot_after;
};

// The options of the simulation.
class SimulationOptions {
public:
  static constexpr const char* names[] = {"--cache-sim",
                                          "--branch-sim",
                                          "--I1",
                                          "--D1",
                                          "--LL",
                                          "--host-caches",
                                          "--l1-miss-cycles",
                                          "--ll-miss-cycles",
                                          "--mispredict-cycles"};

  explicit SimulationOptions(Options& options, bool offers_data = true);
  void apply(CountOptions& count) const;

private:
  bool caches_ = true;
  bool branches_ = true;
  bool host_caches_ = false;
  bool data_ = false;
  std::string i1_, d1_, ll_;
  Latencies latencies_;
};

}  // namespace tally
