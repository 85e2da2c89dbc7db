#include "collect/count/thread_costs.h"

namespace tally {
namespace {

template <typename Key>
void add_rows(CostTable<Key>& table, const CostTable<Key>& other) {
  if (other.empty()) return;
  CostTable<Key> result;
  result.reserve(std::max(table.size(), other.size()), other.width());
  size_t mine = 0;
  for (size_t theirs = 0; theirs < other.size(); ++theirs) {
    for (; mine < table.size() && table.key(mine) < other.key(theirs); ++mine) {
      result.add(table.key(mine), table.values(mine));
    }
    result.add(other.key(theirs), other.values(theirs));
    if (mine == table.size() || table.key(mine) != other.key(theirs)) continue;
    const auto sums = result.values(result.size() - 1);
    std::ranges::transform(sums, table.values(mine++), sums.begin(), std::plus());
  }
  for (; mine < table.size(); ++mine) result.add(table.key(mine), table.values(mine));
  table = std::move(result);
}

// Rows that come to nothing are dropped, unless `is_needed`.
template <typename Key, typename IsNeeded>
void subtract_rows(CostTable<Key>& table, const CostTable<Key>& other, IsNeeded is_needed) {
  if (other.empty()) return;
  CostTable<Key> result;
  size_t theirs = 0;
  for (size_t mine = 0; mine < table.size(); ++mine) {
    while (theirs < other.size() && other.key(theirs) < table.key(mine)) ++theirs;
    const auto values = table.values(mine);
    if (theirs < other.size() && other.key(theirs) == table.key(mine)) {
      std::ranges::transform(values, other.values(theirs), values.begin(),
                             [](uint64_t all, uint64_t part) { return all - std::min(all, part); });
    }
    if (std::ranges::any_of(values, std::identity()) || is_needed(table.key(mine)))
      result.add(table.key(mine), values);
  }
  table = std::move(result);
}

}  // namespace

void ThreadCosts::add(const ThreadCosts& other) {
  add_rows(self, other.self);
  add_rows(arcs, other.arcs);
  add_rows(branches, other.branches);
  add_rows(contexts, other.contexts);
  add_rows(regions, other.regions);
}

void ThreadCosts::subtract(const ThreadCosts& other) {
  const auto never = [](const auto&) { return false; };
  subtract_rows(self, other.self, never);
  subtract_rows(arcs, other.arcs, never);
  subtract_rows(branches, other.branches, [&](const PlacePair& edge) {
    return edge.kind != BranchKind::jump && std::ranges::binary_search(self.keys(), edge.from);
  });
  subtract_rows(contexts, other.contexts, never);
  subtract_rows(regions, other.regions, never);
}

}  // namespace tally
