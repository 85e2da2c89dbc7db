#pragma once

// Operations on rows that each have an AddressRange named `code`.

#include <algorithm>
#include <vector>

#include "symbols/elf_file.h"

namespace tally {

inline constexpr auto start_of = [](const auto& row) { return row.code.start; };

// The last of the sorted rows that starts at or before `address`.
template <typename Rows>
auto* row_before(Rows& rows, uint64_t address) {
  const auto after = std::ranges::upper_bound(rows, address, {}, start_of);
  return after == rows.begin() ? nullptr : &after[-1];
}

// The one of the sorted, disjoint rows that holds `address`.
template <typename Row>
const Row* row_holding(const std::vector<Row>& rows, uint64_t address) {
  const Row* row = row_before(rows, address);
  return row != nullptr && row->code.contains(address) ? row : nullptr;
}

// Cuts sorted rows into disjoint pieces. Where rows overlap, the later one wins.
template <typename Row>
std::vector<Row> without_overlaps(const std::vector<Row>& rows) {
  std::vector<Row> pieces;
  pieces.reserve(rows.size());
  std::vector<const Row*> open;
  uint64_t done = 0;
  const auto advance_to = [&](uint64_t address) {
    for (; !open.empty(); open.pop_back()) {
      Row piece = *open.back();
      piece.code = {done, std::min(piece.code.end, address)};
      if (piece.code.start < piece.code.end) {
        pieces.push_back(piece);
        done = piece.code.end;
      }
      if (open.back()->code.end > address) break;
    }
    done = address;
  };
  for (const Row& row : rows) {
    advance_to(row.code.start);
    open.push_back(&row);
  }
  advance_to(UINT64_MAX);
  return pieces;
}

}  // namespace tally
