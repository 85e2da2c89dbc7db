#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace tally {

// Rows that each carry one value per event of the profile, stored flat. Equal keys may repeat;
// their values add up.
template <typename Key>
class CostTable {
public:
  // Every row of a table has the same number of values.
  void add(Key key, std::span<const uint64_t> values) {
    width_ = values.size();
    keys_.push_back(std::move(key));
    // Most tables have one event, and inserting a range takes several times as long.
    if (width_ == 1) return values_.push_back(values.front());
    values_.insert(values_.end(), values.begin(), values.end());
  }
  void add(Key key, uint64_t only_value) { add(std::move(key), {&only_value, 1}); }

  void reserve(size_t rows, size_t width) {
    keys_.reserve(rows);
    values_.reserve(rows * width);
  }
  // New rows are zero. Only an empty table may change its width.
  void resize(size_t rows, size_t width) {
    width_ = width;
    keys_.resize(rows);
    values_.resize(rows * width);
  }

  std::span<const Key> keys() const { return keys_; }
  size_t size() const { return keys_.size(); }
  bool empty() const { return keys_.empty(); }
  size_t width() const { return width_; }
  Key& key(size_t row) { return keys_[row]; }
  const Key& key(size_t row) const { return keys_[row]; }
  std::span<uint64_t> values(size_t row) { return {values_.data() + row * width_, width_}; }
  std::span<const uint64_t> values(size_t row) const {
    return {values_.data() + row * width_, width_};
  }
  bool operator==(const CostTable&) const = default;

private:
  size_t width_ = 0;
  std::vector<Key> keys_;
  std::vector<uint64_t> values_;
};

}  // namespace tally
