#include "collect/count/thread_costs.h"

#include <map>

namespace tally {
namespace {

// Rows that come to nothing are dropped, unless `is_needed`.
template <typename Key, typename IsNeeded>
std::vector<uint64_t> subtract_rows(CostTable<Key>& table, const CostTable<Key>& other,
                                    bool keeps_total, IsNeeded is_needed) {
  std::vector<uint64_t> shortfall(other.width());
  if (other.empty()) return shortfall;
  std::vector<uint64_t> owed(other.width());
  const auto pay = [&](std::span<uint64_t> values) {
    for (size_t event = 0; event < values.size(); ++event) {
      const uint64_t paid = std::min(values[event], owed[event]);
      values[event] -= paid;
      owed[event] -= paid;
    }
  };
  // Backwards, since what a shorter run did more is its way out of the loop before it.
  size_t mine = table.size();
  for (size_t theirs = other.size(); theirs-- > 0;) {
    for (; mine > 0 && other.key(theirs) < table.key(mine - 1); --mine) {
      if (keeps_total) pay(table.values(mine - 1));
    }
    const bool has_row = mine > 0 && table.key(mine - 1) == other.key(theirs);
    for (size_t event = 0; event < owed.size(); ++event) {
      const uint64_t part = other.values(theirs)[event];
      const uint64_t paid = has_row ? std::min(table.values(mine - 1)[event], part) : 0;
      if (has_row) table.values(mine - 1)[event] -= paid;
      owed[event] += part - paid;
      shortfall[event] += part - paid;
    }
  }
  for (; keeps_total && mine > 0; --mine) pay(table.values(mine - 1));
  CostTable<Key> result;
  for (size_t row = 0; row < table.size(); ++row) {
    if (keeps_total) pay(table.values(row));
    if (std::ranges::any_of(table.values(row), std::identity()) || is_needed(table.key(row)))
      result.add(table.key(row), table.values(row));
  }
  table = std::move(result);
  return shortfall;
}

// A thread's rows keep their identity, but their offsets and strides move on.
template <typename Key, typename Identity>
CostTable<Key> with_later_keys(CostTable<Key> earlier, const CostTable<Key>& later,
                               Identity identity) {
  if (earlier.empty()) return earlier;
  std::map<Key, Key> keys;
  for (const Key& key : later.keys()) keys.emplace(identity(key), key);
  for (size_t row = 0; row < earlier.size(); ++row) {
    if (const auto found = keys.find(identity(earlier.key(row))); found != keys.end())
      earlier.key(row) = found->second;
  }
  consolidate(earlier);
  return earlier;
}

DataKey without_offsets(const DataKey& key) { return {key.place, key.object, key.part}; }

}  // namespace

void ThreadCosts::add(const ThreadCosts& other) {
  add_rows(self, other.self);
  add_rows(arcs, other.arcs);
  add_rows(branches, other.branches);
  add_rows(contexts, other.contexts);
  add_rows(regions, other.regions);
  add_rows(data, other.data);
  add_rows(transfers, other.transfers);
}

std::vector<uint64_t> ThreadCosts::subtract(const ThreadCosts& other) {
  const auto never = [](const auto&) { return false; };
  std::vector<uint64_t> shortfall = subtract_rows(self, other.self, true, never);
  subtract_rows(arcs, other.arcs, false, never);
  subtract_rows(branches, other.branches, false, [&](const PlacePair& edge) {
    return edge.kind != BranchKind::jump && std::ranges::binary_search(self.keys(), edge.from);
  });
  subtract_rows(contexts, other.contexts, true, never);
  subtract_rows(regions, other.regions, false, never);
  subtract_rows(data, with_later_keys(other.data, data, without_offsets), false, never);
  const auto identity = [](const TransferKey& key) {
    return TransferKey{without_offsets(key.access), without_offsets(key.writer), key.writer_tid};
  };
  subtract_rows(transfers, with_later_keys(other.transfers, transfers, identity), false, never);
  return shortfall;
}

}  // namespace tally
