#include "profile/merge/ranks.h"

#include <algorithm>

#include "profile/merge.h"

namespace tally {
namespace {

bool is_one_total(const RankSpread& spread) { return !spread.function && spread.inclusive; }

void widen_spread(RankSpread& spread, const RankSpread& more) {
  spread.ranks += more.ranks;
  spread.minimum = std::min(spread.minimum, more.minimum);
  spread.sum += more.sum;
  if (more.maximum > spread.maximum ||
      (more.maximum == spread.maximum && more.lagging_rank < spread.lagging_rank)) {
    spread.maximum = more.maximum;
    spread.lagging_rank = more.lagging_rank;
  }
}

}  // namespace

std::optional<uint32_t> sole_rank(const Profile& profile) {
  if (profile.runs.empty()) return std::nullopt;
  const std::optional<uint32_t> rank = profile.runs.begin()->rank;
  const auto same = [&](const Run& run) { return run.rank == rank; };
  return std::ranges::all_of(profile.runs, same) ? rank : std::nullopt;
}

void RankSpreads::add(const Profile& source, const IdMap<Function>& functions,
                      const AppendedParts& parts) {
  for (RankSpread spread : source.rank_spreads) {
    const auto column = parts.columns[spread.event];
    if (!column) continue;
    spread.event = *column;
    spread.function = functions(spread.function);
    const uint32_t rank = is_one_total(spread) ? spread.lagging_rank : 0;
    const auto [known, is_new] =
        spreads_.try_emplace({spread.event, spread.function, spread.inclusive, rank}, spread);
    if (!is_new) widen_spread(known->second, spread);
  }
}

std::vector<RankSpread> RankSpreads::rows() const {
  std::vector<RankSpread> rows;
  for (const auto& [key, spread] : spreads_) {
    RankSpread& row = rows.emplace_back(spread);
    const auto total = spreads_.find({spread.event, FunctionId{}, false, 0});
    if (!is_one_total(row) && total != spreads_.end() && row.ranks < total->second.ranks) {
      row.ranks = total->second.ranks;
      row.minimum = 0;
    }
  }
  return rows;
}

}  // namespace tally
