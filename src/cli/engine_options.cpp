#include "cli/engine_options.h"

#include <bit>

#include "base/error.h"

namespace tally {

EngineOptions::EngineOptions(Options& options, bool may_start_paused) {
  options.value("--toggle-collect", toggles_, "GLOB", "Count only inside the functions that match");
  if (may_start_paused) {
    options.flag("--paused", paused_, "Count nothing until a client request switches counting on");
  }
  options.flag("--stacks", stacks_, "Keep exact costs per calling context");
  options.value(
      "--max-stacks", most_stacks_, "N",
      fmt::format("Contexts per thread before the rest are folded (default {})", most_stacks_));
  options.flag("--repeatable", repeatable_,
               "Fix the addresses, random numbers and processor that the program sees");
  options.yes_or_no(
      "--reuse-code", reuses_code_,
      "Run a repeated program at fixed addresses, to translate it less (default yes)");
  options.value("--code-cache", code_cache_megabytes_, "MIB",
                fmt::format("Translated code per process before it is dropped (default {})",
                            code_cache_megabytes_));
  options.value("--hot-after", hot_after_, "N",
                fmt::format("Translate a path again, for speed, after N runs; 0 never (default {})",
                            hot_after_));
}

void EngineOptions::apply(CountOptions& count) const {
  if (code_cache_megabytes_ < 4 || code_cache_megabytes_ > 1024)
    fail("--code-cache must be from 4 to 1024");
  if (hot_after_ > recording::EngineSettings::latest_hot || std::popcount(hot_after_) > 1)
    fail("--hot-after must be 0 or a power of two up to {}", recording::EngineSettings::latest_hot);
  recording::EngineSettings& engine = count.engine;
  engine.hot_after = hot_after_;
  count.triggers.toggle = toggles_;
  engine.instruments_at_start = !paused_;
  engine.collects_at_start = toggles_.empty();
  engine.either_switch_starts = paused_ && toggles_.empty();
  engine.is_repeatable = repeatable_;
  engine.reuses_translations = reuses_code_;
  engine.code_cache_size = code_cache_megabytes_ << 20;
  if (stacks_) engine.most_contexts = fit_context_count(most_stacks_, engine);
}

SimulationOptions::SimulationOptions(Options& options, bool offers_data) {
  if (offers_data)
    options.flag("--data", data_, "Also find which data misses, and which lines threads share");
  options.yes_or_no("--cache-sim", caches_, "Simulate the caches (default yes)");
  options.yes_or_no("--branch-sim", branches_, "Simulate the branch predictor (default yes)");
  options.value("--I1", i1_, "SIZE,WAYS,LINE", "The instruction cache (default 32768,8,64)");
  options.value("--D1", d1_, "SIZE,WAYS,LINE", "The data cache (default 32768,8,64)");
  options.value("--LL", ll_, "SIZE,WAYS,LINE", "The last-level cache (default 8388608,16,64)");
  options.flag("--host-caches", host_caches_, "Take this machine's caches for the defaults");
  const auto latency = [&](const char* name, uint64_t& cycles, const char* what) {
    options.value(name, cycles, "CYCLES", fmt::format("What {} adds (default {})", what, cycles));
  };
  latency("--l1-miss-cycles", latencies_.first_level_miss, "a first-level miss");
  latency("--ll-miss-cycles", latencies_.last_level_miss, "a last-level miss");
  latency("--mispredict-cycles", latencies_.misprediction, "a misprediction");
}

void SimulationOptions::apply(CountOptions& count) const {
  recording::EngineSettings& engine = count.engine;
  engine.simulates_caches = caches_;
  engine.simulates_branches = branches_;
  use_default_caches(engine);
  if (host_caches_) use_host_caches(engine);
  if (!i1_.empty()) set_cache(engine, "I1", i1_);
  if (!d1_.empty()) set_cache(engine, "D1", d1_);
  if (!ll_.empty()) set_cache(engine, "LL", ll_);
  if (data_) charge_data(engine);
  count.latencies = latencies_;
}

}  // namespace tally
