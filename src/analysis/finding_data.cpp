// What the data's layout costs: bytes that are fetched in vain, and lines that threads share.

#include <fmt/format.h>

#include <cmath>

#include "analysis/findings.h"
#include "analysis/lookup.h"
#include "analysis/shared_lines.h"
#include "profile/numbers.h"

namespace tally {
namespace {

// The rows of the data's costs that belong to one function and one object.
struct Visit {
  DataCost cost;
  std::map<uint32_t, uint64_t> accesses;  // by field
};

std::string name_busy_members(const Visit& visit, const DataRows& rows) {
  constexpr size_t most_named = 3;
  std::vector<std::pair<uint64_t, uint32_t>> busiest;
  for (const auto& [field, count] : visit.accesses) {
    if (rows.fields()[field].type && count >= (visit.cost.reads + visit.cost.writes) / 10)
      busiest.emplace_back(count, field);
  }
  std::ranges::stable_sort(busiest, std::greater(), [](auto each) { return each.first; });
  busiest.resize(std::min(busiest.size(), most_named));
  std::string names;
  for (const auto& [count, field] : busiest)
    names += fmt::format("{}`{}`", names.empty() ? "" : ", ", rows.fields()[field].name);
  return names;
}

}  // namespace

void Findings::find_wasted_bytes(const DataRows& rows) {
  std::map<std::pair<FunctionId, uint32_t>, Visit> visits;
  uint64_t all_fetched = 0;
  for (const DataCost& cost : profile_.data_costs) {
    all_fetched += cost.fetched_bytes;
    const DataKind kind = profile_.data_objects[cost.object].kind;
    if (kind != DataKind::heap && kind != DataKind::variable) continue;
    Visit& visit = visits[{function_at(profile_, cost.location), rows.object_row(cost.object)}];
    visit.cost.add(cost);
    if (const auto field = rows.field_row(cost.object, cost.type, cost.offset))
      visit.accesses[*field] += cost.reads + cost.writes;
  }
  constexpr uint64_t fewest_bytes = 4096 * cache_line_size;
  for (const auto& [key, visit] : visits) {
    const DataCost& cost = visit.cost;
    if (cost.fetched_bytes < std::max(fewest_bytes, all_fetched / 10) ||
        cost.used_bytes > cost.fetched_bytes / 2)
      continue;
    const std::string members = name_busy_members(visit, rows);
    data_reasons_[key.first].push_back(
        {"data layout",
         fmt::format("{} {} {} of every {} bytes fetched of `{}`{}; {}",
                     profile_.functions[key.first].name,
                     cost.writes == 0  ? "reads"
                     : cost.reads == 0 ? "writes"
                                       : "uses",
                     std::lround(share_of(cost.used_bytes, cost.fetched_bytes) * cache_line_size),
                     cache_line_size, rows.objects()[key.second].name,
                     members.empty() ? "" : " (" + members + ")",
                     members.empty() ? "visit it in the order in which it lies in memory"
                                     : "keep what it uses together, and apart from the rest")});
  }
}

void Findings::find_shared_lines(const DataRows& rows) {
  constexpr uint64_t fewest_false = 32;
  constexpr uint64_t fewest_true = 1000;
  constexpr size_t most_told = 3;
  std::vector<SharedData> all = shared_data(profile_, rows);
  uint64_t total = 0;
  for (const SharedData& shared : all) total += shared.false_sharing + shared.true_sharing;
  size_t told = 0;
  for (const SharedData& shared : all) {
    const bool is_false = shared.false_sharing > shared.true_sharing;
    const uint64_t count = is_false ? shared.false_sharing : shared.true_sharing;
    if (count <
        (is_false ? std::max(fewest_false, total / 100) : std::max(fewest_true, total / 10)))
      continue;
    const FunctionId function = *std::ranges::max_element(
        shared.functions, {}, [&](FunctionId each) { return own_costs_[each.index][0]; });
    data_reasons_[function].push_back(
        {is_false ? "false sharing" : "true sharing",
         fmt::format("{}; the line changed hands {}, so {}", tally::describe(shared, rows),
                     counted(count, "time"),
                     is_false ? "give each its own 64 bytes" : "let each thread work on a copy")});
    if (++told == most_told) break;
  }
}

}  // namespace tally
