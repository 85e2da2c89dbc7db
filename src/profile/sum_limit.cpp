#include "profile/sum_limit.h"

#include <algorithm>

#include "base/error.h"

namespace tally {

void add_within_limit(uint64_t& sum, uint64_t value, std::string_view file, std::string_view what) {
  if (sum > largest_sum || value > largest_sum - sum) {
    fail("{}: the sum of {} is too large: the limit is 2^63 - 1", file, what);
  }
  sum += value;
}

void SumLimit::add(std::string_view file, const Profile& profile) {
  // Where the rows of different groups overlap, as inclusive costs do, the largest group counts.
  const auto add_costs = [&](const auto& table, std::string_view kind, size_t groups, auto group) {
    for (size_t event = 0; event < table.width() && !table.empty(); ++event) {
      const std::string what = profile.events[event].name + std::string(kind);
      std::vector<uint64_t> sums(groups);
      for (size_t row = 0; row < table.size(); ++row) {
        add_within_limit(sums[group(table.key(row))], table.values(row)[event], file, what);
      }
      add_within_limit(sums_[what], std::ranges::max(sums), file, what);
    }
  };
  const auto all = [](const auto&) { return 0; };
  add_costs(profile.self_costs, "", 1, all);
  add_costs(profile.stack_costs, " in stacks", 1, all);
  const auto callee = [&](const Arc& arc) {
    return std::min(profile.locations[arc.callee].function.index, profile.functions.size());
  };
  add_costs(profile.arcs, " in calls", profile.functions.size() + 1, callee);
  add_costs(profile.call_sites, " at call sites", profile.functions.size() + 1, callee);
  add_costs(profile.region_costs, " in regions", profile.regions.size(),
            [](const RegionCost& cost) { return cost.region.index; });

  const auto add_counts = [&](const auto& rows, auto count, const std::string& what) {
    uint64_t& sum = sums_[what];
    for (const auto& row : rows) add_within_limit(sum, row.*count, file, what);
  };
  add_counts(profile.arcs.keys(), &Arc::calls, "the calls");
  add_counts(profile.call_sites.keys(), &Arc::calls, "the calls at call sites");
  add_counts(profile.call_durations, &CallDuration::calls, "the timed calls");
  add_counts(profile.region_costs.keys(), &RegionCost::entries, "the entries into regions");
  add_counts(profile.branches, &BranchEdge::count, "the branch counts");
  add_counts(profile.line_counts, &LineCount::count, "the line counts");
  add_counts(profile.heap_figures, &HeapFigure::value, "the blocks");
  for (size_t figure = 0; figure < DataCost::figures.size(); ++figure)
    add_counts(profile.data_costs, DataCost::figures[figure],
               fmt::format("column {} of the data's costs", figure + 1));
  add_counts(profile.line_transfers, &LineTransfer::false_sharing, "the falsely shared lines");
  add_counts(profile.line_transfers, &LineTransfer::true_sharing, "the truly shared lines");
}

}  // namespace tally
