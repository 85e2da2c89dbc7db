#include "analysis/breakdown_rows.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "base/shell_words.h"

namespace tally {
namespace {

using Row = Breakdown::Row;

Row describe_process(const Profile& profile, ProcessId id) {
  if (!id) return {"[all processes]"};
  const Process& process = profile.processes[id];
  const std::string command = command_line(process.command);
  return {.name = command.empty() ? "[unnamed]" : command,
          .process = id,
          .rank = process.run ? profile.runs[process.run].rank : std::nullopt};
}

Row describe_thread(const Profile& profile, ThreadId id) {
  if (!id) return {"[all threads]"};
  const Thread& thread = profile.threads[id];
  Row row = describe_process(profile, thread.process);
  row.thread = id;
  if (!thread.name.empty()) row.name = thread.name;
  return row;
}

Row describe_rank(std::optional<uint32_t> rank) {
  return {.name = rank ? fmt::format("rank {}", *rank) : "[no rank]", .rank = rank};
}

// A sum of ranks has no threads, but keeps each rank's totals.
void add_rank_totals(const Profile& profile, Breakdown& result) {
  RowIndex index(result);
  for (const RankSpread& total : profile.rank_spreads) {
    if (total.function || !total.inclusive) continue;
    const uint32_t row =
        index.row(total.lagging_rank, [&] { return describe_rank(total.lagging_rank); });
    result.self[row][total.event] += total.sum;
  }
  result.inclusive = result.self;
}

}  // namespace

Breakdown by_task(const Profile& profile, Grouping by) {
  Breakdown result = empty_breakdown(profile, by);
  if (by == Grouping::rank) add_rank_totals(profile, result);
  if (!result.rows.empty()) return result;
  RowIndex index(result);
  const auto row_of = [&](ThreadId thread) {
    const ProcessId process = process_of(profile, thread);
    const std::optional<uint32_t> rank = rank_of(profile, thread);
    if (by == Grouping::thread) {
      return index.row(thread.index, [&] { return describe_thread(profile, thread); });
    }
    if (by == Grouping::process) {
      return index.row(process.index, [&] { return describe_process(profile, process); });
    }
    return index.row(rank ? *rank : UINT64_MAX, [&] { return describe_rank(rank); });
  };
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    result.self.add(row_of(profile.self_costs.key(row).thread), profile.self_costs.values(row));
  }
  result.inclusive = result.self;
  return result;
}

// Counted regions give their own inclusive costs; samples name their innermost region.
Breakdown by_region(const Profile& profile) {
  if (profile.regions.empty()) fail("this profile has no regions: the program marked none");
  Breakdown result = empty_breakdown(profile, Grouping::region);
  const size_t events = profile.events.size();
  const uint32_t outside = profile.regions.size();
  for (const Region& region : profile.regions) {
    const RegionId id = profile.regions.id_of(region);
    result.rows.push_back({.name = region_path(profile, id), .region = id});
  }
  result.rows.push_back({"[outside regions]"});

  Costs counted(outside + 1, events);
  for (size_t row = 0; row < profile.region_costs.size(); ++row) {
    const RegionCost& cost = profile.region_costs.key(row);
    counted.add(cost.region.index, profile.region_costs.values(row));
    std::optional<uint64_t>& entries = result.rows[cost.region.index].count;
    entries = entries.value_or(0) + cost.entries;
  }
  Costs sampled(outside + 1, events);
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const RegionId region = profile.stack_costs.key(row).region;
    if (region) sampled.add(region.index, profile.stack_costs.values(row));
  }

  Costs nested(outside + 1, events);
  result.self = result.inclusive = nested;
  result.has_inclusive.assign(events, true);
  for (uint32_t row = outside; row-- > 0;) {
    for (size_t event = 0; event < events; ++event) {
      const uint64_t inside = nested[row][event];
      result.inclusive[row][event] = std::max(counted[row][event], sampled[row][event] + inside);
      result.self[row][event] = result.inclusive[row][event] - inside;
    }
    const RegionId parent = profile.regions[RegionId{row}].parent;
    nested.add(parent ? parent.index : outside, result.inclusive[row]);
  }
  for (size_t event = 0; event < events; ++event) {
    result.totals[event] = std::max(result.totals[event], nested[outside][event]);
    result.self[outside][event] = result.totals[event] - nested[outside][event];
    result.inclusive[outside][event] = result.self[outside][event];
  }
  if (!any_cost(result.self[outside])) result.rows.pop_back();
  return result;
}

}  // namespace tally
