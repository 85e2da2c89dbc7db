#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "profile/cost_table.h"

namespace tally {

// Sums that the laws do not bound, such as of another tool's overlapping calls, stop at the limit.
inline uint64_t capped_sum(uint64_t one, uint64_t other) {
  return one > UINT64_MAX - other ? UINT64_MAX : one + other;
}

// One value per event for each of a dense range of rows, such as the functions of a profile.
class Costs {
public:
  Costs() = default;
  Costs(size_t rows, size_t events) : rows_(rows), events_(events), values_(rows * events) {}

  size_t rows() const { return rows_; }
  size_t events() const { return events_; }
  std::span<uint64_t> operator[](size_t row) { return {values_.data() + row * events_, events_}; }
  std::span<const uint64_t> operator[](size_t row) const {
    return {values_.data() + row * events_, events_};
  }

  // Adds rows of zeros if `row` lies past the end.
  void add(size_t row, std::span<const uint64_t> values) {
    if (row >= rows_) resize(row + 1);
    uint64_t* sums = values_.data() + row * events_;
    for (const uint64_t value : values) *sums++ += value;
  }
  void resize(size_t rows) {
    rows_ = rows;
    values_.resize(rows * events_);
  }

private:
  size_t rows_ = 0;
  size_t events_ = 0;
  std::vector<uint64_t> values_;
};

inline bool any_cost(std::span<const uint64_t> values) {
  return std::any_of(values.begin(), values.end(), [](uint64_t value) { return value != 0; });
}

template <typename Key>
bool has_cost(const CostTable<Key>& table, size_t event) {
  for (size_t row = 0; row < table.size(); ++row) {
    if (table.values(row)[event] != 0) return true;
  }
  return false;
}

}  // namespace tally
