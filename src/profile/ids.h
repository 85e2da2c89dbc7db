#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace tally {

// The index of a row in one kind of table. A default id is "none", and tests false.
template <typename Row>
struct Id {
  uint32_t index = UINT32_MAX;

  explicit operator bool() const { return index != UINT32_MAX; }
  auto operator<=>(const Id&) const = default;
};

// Rows that are only ever appended, addressed by their typed id.
template <typename Row>
class Table {
public:
  Id<Row> add(Row row) {
    rows_.push_back(std::move(row));
    return {size() - 1};
  }

  Row& operator[](Id<Row> id) { return rows_[id.index]; }
  const Row& operator[](Id<Row> id) const { return rows_[id.index]; }
  Id<Row> id_of(const Row& row) const { return {static_cast<uint32_t>(&row - rows_.data())}; }

  uint32_t size() const { return static_cast<uint32_t>(rows_.size()); }
  bool empty() const { return rows_.empty(); }
  void reserve(size_t rows) { rows_.reserve(rows); }
  void resize(size_t rows) { rows_.resize(rows); }
  auto begin() { return rows_.begin(); }
  auto end() { return rows_.end(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }
  bool operator==(const Table&) const = default;

private:
  std::vector<Row> rows_;
};

}  // namespace tally

template <typename Row>
struct std::hash<tally::Id<Row>> {
  size_t operator()(tally::Id<Row> id) const noexcept { return id.index; }
};
