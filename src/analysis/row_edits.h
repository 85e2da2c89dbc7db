#pragma once

// What the selections share for editing a profile's tables.

#include <algorithm>
#include <cmath>
#include <vector>

#include "analysis/costs.h"
#include "profile/profile.h"

namespace tally {

// Keeps the rows whose key passes the test.
template <typename Key, typename Test>
void keep_rows(CostTable<Key>& table, Test test) {
  size_t kept = 0;
  for (size_t row = 0; row < table.size(); ++row) {
    if (!test(table.key(row))) continue;
    table.key(kept) = table.key(row);
    if (kept != row) std::ranges::copy(table.values(row), table.values(kept).begin());
    ++kept;
  }
  table.resize(kept, table.width());
}

// Removes the rows that have no cost, unless their key passes the test.
template <typename Key, typename Test>
void drop_empty_rows(CostTable<Key>& table, Test still_matters) {
  size_t row = 0;
  keep_rows(table,
            [&](const Key& key) { return any_cost(table.values(row++)) || still_matters(key); });
}

// As keep_rows, and the timed samples follow.
template <typename Test>
void keep_stack_costs(Profile& profile, Test test) {
  std::vector<uint32_t> new_row;
  uint32_t kept = 0;
  keep_rows(profile.stack_costs, [&](const StackCost& key) {
    new_row.push_back(test(key) ? kept++ : UINT32_MAX);
    return new_row.back() != UINT32_MAX;
  });
  for (TimedSample& sample : profile.samples)
    sample.stack_cost_row = new_row[sample.stack_cost_row];
  std::erase_if(profile.samples,
                [](const TimedSample& row) { return row.stack_cost_row == UINT32_MAX; });
}

// Whether the stacks end in the very locations that have the self costs, as samples do.
bool stacks_end_in_instructions(const Profile& profile, size_t event);

// Stacks that name only functions say nothing about lines, so this leaves their events to the arcs.
void prefer_arcs_to_coarse_stacks(Profile& profile);

// Rounds a series of amounts so that their sum stays right.
class Rounder {
public:
  uint64_t operator()(long double amount) {
    owed_ += amount;
    const long double whole = std::clamp(std::round(owed_), 0.0L, std::ceil(amount));
    owed_ -= whole;
    return static_cast<uint64_t>(whole);
  }

private:
  long double owed_ = 0;
};

}  // namespace tally
