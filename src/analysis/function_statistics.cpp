#include "analysis/function_statistics.h"

#include <algorithm>

namespace tally {

std::vector<Latency> call_latencies(const Profile& profile) {
  if (profile.call_durations.empty()) return {};
  std::vector<CallDuration> durations = profile.call_durations;
  std::erase_if(durations, [](const CallDuration& row) { return !row.function || row.calls == 0; });
  std::ranges::sort(durations, {}, &CallDuration::nanoseconds);

  std::vector<Latency> latencies(profile.functions.size());
  for (const CallDuration& row : durations) latencies[row.function.index].calls += row.calls;
  std::vector<uint64_t> faster_calls(latencies.size());
  for (const CallDuration& row : durations) {
    Latency& latency = latencies[row.function.index];
    uint64_t& faster = faster_calls[row.function.index];
    if (faster < latency.calls - latency.calls / 2) latency.median = row.nanoseconds;
    if (faster < latency.calls - latency.calls / 100) latency.percentile_99 = row.nanoseconds;
    latency.maximum = row.nanoseconds;
    faster += row.calls;
  }
  return latencies;
}

RankBalance::RankBalance(const Profile& profile, size_t event, bool inclusive) {
  for (const RankSpread& spread : profile.rank_spreads) {
    if (spread.event != event) continue;
    if (!spread.function) {
      if (!spread.inclusive) whole_ = &spread;
    } else if (spread.inclusive == inclusive) {
      functions_.resize(profile.functions.size());
      functions_[spread.function.index] = &spread;
    }
  }
}

const RankSpread* RankBalance::of(FunctionId function) const {
  if (!function) return whole_;
  return functions_.empty() ? nullptr : functions_[function.index];
}

}  // namespace tally
