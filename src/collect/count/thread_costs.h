#pragma once

// What one thread, or a group of them, has counted, in a form that can be added and subtracted.

#include <algorithm>
#include <compare>
#include <numeric>

#include "profile/profile.h"

namespace tally {

// A module's number in the top 16 bits, and an address below. 0 is nowhere.
using Place = uint64_t;
constexpr int place_address_bits = 48;
constexpr uint64_t address_of_place(Place place) {
  return place & ((uint64_t{1} << place_address_bits) - 1);
}
constexpr uint32_t module_of_place(Place place) { return place >> place_address_bits; }
constexpr Place make_place(uint32_t module, uint64_t address) {
  return uint64_t{module} << place_address_bits | address_of_place(address);
}

struct PlacePair {
  Place from = 0;
  Place to = 0;
  BranchKind kind = BranchKind::jump;
  auto operator<=>(const PlacePair&) const = default;
};

// The accesses of an instruction to a part of an object; see recording::data::Tally.
struct DataKey {
  Place place = 0;
  uint32_t object = 0;
  uint32_t part = 0;
  uint64_t offset = 0;
  uint64_t stride = 0;
  auto operator<=>(const DataKey&) const = default;

  bool is_same_part(const DataKey& other) const {
    return place == other.place && object == other.object && part == other.part;
  }
};

struct TransferKey {
  DataKey access;
  DataKey writer;
  uint32_t writer_tid = 0;
  bool modifies = false;
  auto operator<=>(const TransferKey&) const = default;
};

// Each table is sorted, with one row per key. A row has a value per counted event unless it says
// so.
struct ThreadCosts {
  CostTable<Place> self;
  CostTable<PlacePair> arcs;         // and first the calls
  CostTable<PlacePair> branches;     // only a count
  CostTable<uint32_t> contexts;      // by SharedNames::context
  CostTable<uint32_t> regions;       // by SharedNames::region; and first the entries
  CostTable<DataKey> data;           // DataCost::figures
  CostTable<TransferKey> transfers;  // false and true sharing

  void add(const ThreadCosts& other);
  // Leaves nothing below zero: what a place or a context lacks is taken from its neighbours, so
  // that the totals stay right. Returns how much of each event the places lacked.
  std::vector<uint64_t> subtract(const ThreadCosts& other);
};

// Both tables are sorted, with one row per key.
template <typename Key>
void add_rows(CostTable<Key>& table, const CostTable<Key>& other) {
  const auto add_values = [&](CostTable<Key>& to, size_t row, size_t theirs) {
    std::ranges::transform(to.values(row), other.values(theirs), to.values(row).begin(),
                           std::plus());
  };
  // In place for as long as no key is new, as for a program that has run before.
  size_t theirs = 0;
  for (size_t mine = 0; theirs < other.size(); ++theirs) {
    while (mine < table.size() && table.key(mine) < other.key(theirs)) ++mine;
    if (mine == table.size() || table.key(mine) != other.key(theirs)) break;
    add_values(table, mine, theirs);
  }
  if (theirs == other.size()) return;
  CostTable<Key> result;
  result.reserve(table.size() + other.size() - theirs, other.width());
  size_t mine = 0;
  for (; theirs < other.size(); ++theirs) {
    for (; mine < table.size() && table.key(mine) <= other.key(theirs); ++mine)
      result.add(table.key(mine), table.values(mine));
    if (!result.empty() && result.keys().back() == other.key(theirs)) {
      add_values(result, result.size() - 1, theirs);
    } else {
      result.add(other.key(theirs), other.values(theirs));
    }
  }
  for (; mine < table.size(); ++mine) result.add(table.key(mine), table.values(mine));
  table = std::move(result);
}

// Sorts the rows, and sums those with equal keys.
template <typename Key>
void consolidate(CostTable<Key>& table) {
  if (std::ranges::adjacent_find(table.keys(), std::greater_equal()) == table.keys().end()) return;
  std::vector<std::pair<Key, uint32_t>> order(table.size());
  for (uint32_t row = 0; row < table.size(); ++row) order[row] = {table.key(row), row};
  std::ranges::stable_sort(order, {}, &std::pair<Key, uint32_t>::first);
  CostTable<Key> result;
  result.reserve(table.size(), table.width());
  for (const auto& [key, row] : order) {
    if (result.empty() || result.keys().back() != key) {
      result.add(key, table.values(row));
    } else {
      const auto sums = result.values(result.size() - 1);
      std::ranges::transform(sums, table.values(row), sums.begin(), std::plus());
    }
  }
  table = std::move(result);
}

}  // namespace tally
