#include "analysis/rank_costs.h"

#include "analysis/function_costs.h"
#include "profile/merge.h"

namespace tally {

std::vector<RankSpread> spreads_of_one_rank(const Profile& profile) {
  std::vector<RankSpread> spreads;
  const std::optional<uint32_t> rank = sole_rank(profile);
  if (!rank) return spreads;
  const FunctionCosts costs(profile);
  for (uint32_t event = 0; event < profile.events.size(); ++event) {
    const auto add = [&](FunctionId function, bool inclusive, uint64_t cost) {
      if (function && cost == 0) return;
      spreads.push_back({function, event, inclusive, 1, cost, cost, cost, *rank});
    };
    add({}, false, costs.totals[event]);
    add({}, true, costs.totals[event]);
    for (uint32_t function = 0; function < profile.functions.size(); ++function) {
      add({function}, false, costs.self[function][event]);
      if (costs.sources[event] == InclusiveSource::none) continue;
      add({function}, true, costs.inclusive[function][event]);
    }
  }
  return spreads;
}

}  // namespace tally
