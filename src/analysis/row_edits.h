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

// As keep_rows, and the rows that refer to them follow.
template <typename Test>
void keep_stack_costs(Profile& profile, Test test) {
  std::vector<uint32_t> new_row;
  uint32_t kept = 0;
  keep_rows(profile.stack_costs, [&](const StackCost& key) {
    new_row.push_back(test(key) ? kept++ : UINT32_MAX);
    return new_row.back() != UINT32_MAX;
  });
  const auto follow = [&](auto& rows) {
    for (auto& row : rows) row.stack_cost_row = new_row[row.stack_cost_row];
    std::erase_if(rows, [](const auto& row) { return row.stack_cost_row == UINT32_MAX; });
  };
  follow(profile.samples);
  follow(profile.heap_spans);
  follow(profile.heap_figures);
}

template <typename Key>
void clear_column(CostTable<Key>& table, size_t event) {
  for (size_t row = 0; row < table.size(); ++row) table.values(row)[event] = 0;
}

// Divides an amount in proportion to a series of weights, whose sum is given. The parts add up to
// it, and none exceeds its weight unless the amount exceeds theirs.
class Apportioner {
public:
  Apportioner(uint64_t amount, uint64_t weights) : amount_(amount), weights_(weights) {}

  uint64_t operator()(uint64_t weight) {
    if (weight == 0 || weights_ == 0) return 0;
    const auto part =
        static_cast<uint64_t>((__uint128_t{amount_} * weight + weights_ / 2) / weights_);
    amount_ -= part;
    weights_ -= weight;
    return part;
  }

private:
  uint64_t amount_;
  uint64_t weights_;
};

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
