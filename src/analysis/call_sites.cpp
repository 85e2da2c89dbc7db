#include "analysis/call_sites.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/costs.h"
#include "analysis/lookup.h"

namespace tally {

std::vector<CallSite> call_sites_of(const Profile& profile, const Ownership& ownership,
                                    size_t event) {
  std::map<std::tuple<FunctionId, FunctionId, FileId, uint32_t>, CallSite> sums;
  for (size_t row = 0; row < profile.call_sites.size(); ++row) {
    const Arc& arc = profile.call_sites.key(row);
    const FunctionId host = function_at(profile, arc.site);
    const PositionId own =
        arc.site ? ownership.own_position(profile.locations[arc.site]) : PositionId{};
    const Position at = own ? profile.positions[own] : Position{host};
    const FunctionId callee = outermost_position_at(profile, arc.callee).function;
    const CallSite empty{callee,  at.function, at.file,
                         at.line, 0,           std::vector<uint64_t>(profile.events.size())};
    CallSite& sum = sums.try_emplace({callee, at.function, at.file, at.line}, empty).first->second;
    sum.calls = capped_sum(sum.calls, arc.calls);
    std::ranges::transform(sum.inclusive, profile.call_sites.values(row), sum.inclusive.begin(),
                           capped_sum);
  }
  std::vector<CallSite> sites;
  for (auto& [key, site] : sums) sites.push_back(std::move(site));
  std::ranges::stable_sort(sites, std::greater(), [&](const CallSite& site) {
    return std::pair(event < site.inclusive.size() ? site.inclusive[event] : 0, site.calls);
  });
  return sites;
}

}  // namespace tally
