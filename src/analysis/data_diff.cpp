#include "analysis/data_diff.h"

#include <algorithm>
#include <map>

#include "analysis/data_rows.h"

namespace tally {
namespace {

std::vector<DataChange> changed_data(const std::vector<DataRows::Row>& before,
                                     const std::vector<DataRows::Row>& after,
                                     uint64_t DataCost::*figure) {
  std::map<std::string, DataChange> by_name;
  for (const DataRows::Row& row : before) {
    by_name[row.name].cost.before.add(row.cost);
    by_name[row.name].is_touched.before |= !row.sources.empty();
  }
  for (const DataRows::Row& row : after) {
    by_name[row.name].cost.after.add(row.cost);
    by_name[row.name].is_touched.after |= !row.sources.empty();
  }
  std::vector<DataChange> changes;
  for (auto& [name, change] : by_name) {
    change.name = name;
    if (change.cost.before != change.cost.after) changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(), [&](const DataChange& change) {
    return std::pair(figure != nullptr ? magnitude(change.of(figure)) : 0,
                     magnitude(change.of(nullptr)) +
                         magnitude(change.of(&DataCost::false_sharing)) +
                         magnitude(change.of(&DataCost::true_sharing)));
  });
  return changes;
}

}  // namespace

Both<uint64_t> DataChange::of(uint64_t DataCost::*figure) const {
  if (figure == nullptr) return {misses_in(cost.before), misses_in(cost.after)};
  return {cost.before.*figure, cost.after.*figure};
}

DataDiff::DataDiff(const Diff& diff, const OwnershipRules& rules)
    : figure(figure_of(diff.event())) {
  const Ownership old_ownership(diff.before, rules);
  const Ownership new_ownership(diff.after, rules);
  const DataRows before(diff.before, old_ownership, {}, DataRows::SiteNames::by_function);
  const DataRows after(diff.after, new_ownership, {}, DataRows::SiteNames::by_function);
  objects = changed_data(before.objects(), after.objects(), figure);
  fields = changed_data(before.fields(), after.fields(), figure);
}

}  // namespace tally
