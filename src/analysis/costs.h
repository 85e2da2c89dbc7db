#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace tally {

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

}  // namespace tally
