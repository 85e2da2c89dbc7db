#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collect/collected.h"
#include "collect/count/harness_hooks.h"
#include "profile/latencies.h"
#include "recording/session.h"

namespace tally {

// Globs for the functions at which something happens.
struct FunctionTriggers {
  std::vector<std::string> toggle;
  std::vector<std::string> dump_before;
  std::vector<std::string> dump_after;
  std::vector<std::string> zero_before;
  std::optional<Harness> harness;
};

struct CountOptions {
  std::vector<std::string> command;
  recording::EngineSettings engine;
  Latencies latencies;
  FunctionTriggers triggers;

  // Writes the counts so far for `tally snapshot`.
  std::function<void(Collected&, const std::string& path)> on_snapshot;
  // If set, each process's costs go here instead of into the result: at each of its dump requests,
  // and at its end, when the trigger is empty.
  std::function<void(Collected&, uint32_t pid, const std::string& trigger)> on_part;
};

// 32 KiB 8-way I1 and D1, and an 8 MiB 16-way LL, all with 64-byte lines.
void use_default_caches(recording::EngineSettings& settings);
// This machine's, with the number of sets rounded down to a power of two.
void use_host_caches(recording::EngineSettings& settings);
// `name` is "I1", "D1" or "LL", and `text` "SIZE,WAYS,LINE". Throws with the reason if no such
// cache can be simulated.
void set_cache(recording::EngineSettings& settings, std::string_view name, std::string_view text);
// "32768 B, 64 B, 8-way associative", as Valgrind puts it.
std::string describe_cache(const recording::CacheGeometry& geometry);

// After the caches are set. Throws if they do not allow it.
void charge_data(recording::EngineSettings& settings);

// Lowers the bound on calling contexts to what fits a thread's memory.
uint32_t fit_context_count(uint64_t wanted, const recording::EngineSettings& settings);

}  // namespace tally
