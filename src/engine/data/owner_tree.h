#pragma once

// The tree of owners.h. Each miss walks it, so reading it is in line.

#include "engine/data/owners.h"

namespace tally::engine {
namespace owner_tree {

constexpr int address_bits = 47;
constexpr int page_log2 = 12;
constexpr int level_log2 = 9;
constexpr int top_log2 = page_log2 + 2 * level_log2;

// An owner, or the address of the next level or of a Page, with one of these in its lowest bits.
using Entry = uint64_t;
enum EntryKind : uint64_t { of_owner, of_level, of_page, entry_kinds = 4 };

// Zeroed memory stands for this.
constexpr Owner nobody = 0;

// A cell is an object's number and where in the page it starts, or one of the two values here.
struct Page {
  static constexpr uint32_t in_background = 0;
  static constexpr uint32_t carried_in = 1;

  Owner background;  // what the page belonged to as a whole
  Owner carried;     // an object that starts in an earlier page
  uint64_t cell_log2;

  uint32_t* cells() { return reinterpret_cast<uint32_t*>(this + 1); }
  uint32_t& cell_of(uint64_t address) { return cells()[address % page_size >> cell_log2]; }
  Owner owner_in(uint32_t cell, uint64_t address) const {
    if (cell <= carried_in) return cell == in_background ? background : carried;
    return make_owner(cell >> page_log2, align_down(address, page_size) + cell % page_size);
  }
  Owner owner_of(uint64_t address) { return owner_in(cell_of(address), address); }
};

inline Entry* top_entries;

inline Owner owner_in_entry(Entry entry) { return static_cast<int64_t>(entry) >> 2; }
template <typename T>
T* below(Entry entry) {
  return pointer<T>(align_down(entry, entry_kinds));
}
inline Entry load_entry(const Entry& entry) { return __atomic_load_n(&entry, __ATOMIC_ACQUIRE); }

// Sets `size_log2` to what the entry covers.
inline Entry deepest_entry(uint64_t address, int& size_log2) {
  size_log2 = top_log2;
  if (address >> address_bits != 0) return nobody;
  Entry entry = load_entry(top_entries[address >> top_log2]);
  while (entry % entry_kinds == of_level) {
    size_log2 -= level_log2;
    entry = load_entry(below<Entry>(entry)[address >> size_log2 & ((1 << level_log2) - 1)]);
  }
  return entry;
}

inline Owner with_start(Owner owner, uint64_t address) {
  return owner != nobody ? owner
                         : make_owner(recording::data::other, align_down(address, page_size));
}

}  // namespace owner_tree

inline void find_owners(uint64_t line, LineOwners& owners) {
  using namespace owner_tree;
  int size_log2 = 0;
  const Entry entry = deepest_entry(line, size_log2);
  if (entry % entry_kinds != of_page) {
    for (Owner& owner : owners) owner = with_start(owner_in_entry(entry), line);
    return;
  }
  Page& page = *below<Page>(entry);
  const uint32_t* cell = &page.cell_of(line);
  const size_t cells_each = size_t{1} << (granule_log2 - page.cell_log2);
  for (Owner& owner : owners) {
    owner = with_start(page.owner_in(*cell, line), line);
    for (size_t other = 1; other < cells_each; ++other) {
      if (cell[other] != *cell) owner = several_owners;
    }
    cell += cells_each;
  }
}

}  // namespace tally::engine
