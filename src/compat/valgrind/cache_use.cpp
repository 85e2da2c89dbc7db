#include "compat/valgrind/cache_use.h"

#include <map>

#include "analysis/arc_flow.h"

namespace tally {
namespace {

template <typename Key>
void add_column(CostTable<Key>& table, auto value_of) {
  const CostTable<Key> old = std::exchange(table, {});
  std::vector<uint64_t> values;
  for (size_t row = 0; row < old.size(); ++row) {
    values.assign(old.values(row).begin(), old.values(row).end());
    values.push_back(value_of(old.key(row), old.values(row)));
    table.add(old.key(row), values);
  }
}

}  // namespace

void add_unused_bytes(Profile& profile) {
  std::map<std::pair<LocationId, ThreadId>, uint64_t> unused;
  for (const DataCost& cost : profile.data_costs)
    unused[{cost.location, cost.thread}] += cost.fetched_bytes - cost.used_bytes;
  const size_t read_misses = profile.find_event("d1_read_misses").value_or(0);
  const size_t write_misses = profile.find_event("d1_write_misses").value_or(0);
  profile.events.push_back({unused_bytes_event, "bytes", Accuracy::simulated, true});
  add_column(profile.self_costs, [&](const SelfCost& key, auto) {
    const auto found = unused.find({key.location, key.thread});
    return found != unused.end() ? std::exchange(found->second, 0) : 0;
  });
  add_column(profile.arcs,
             [&](const Arc&, auto values) { return values[read_misses] + values[write_misses]; });
  add_column(profile.region_costs, [](const RegionCost&, auto) { return 0; });
  balance_arcs(profile, {profile.events.size() - 1});
}

}  // namespace tally
