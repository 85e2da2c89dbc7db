#include "engine/data/owners.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/data/owner_tree.h"
#include "engine/support/session_link.h"

namespace tally::engine {

using namespace recording;
using namespace owner_tree;

SpinLock owners_lock;

namespace {

Page* spare_pages[granule_log2 + 1];  // linked through `background`

Entry entry_for(Owner owner) { return owner * entry_kinds; }
void publish(Entry& entry, Entry value) { __atomic_store_n(&entry, value, __ATOMIC_RELEASE); }

// Never given back, since a reader may still be in it. Null if there is no room.
void* take_owners_memory(size_t size) {
  constexpr size_t chunk_size = 2 * huge_page_size;
  static uint64_t next, end;
  if (size > end - next) {
    const uint64_t chunk = address_of(try_reserve(chunk_size));
    if (chunk == 0) {
      report(data_tables_full);
      return nullptr;
    }
    if (end != 0) system_call(SYS_madvise, chunk, chunk_size, MADV_HUGEPAGE);
    next = chunk;
    end = chunk + chunk_size;
  }
  return pointer(std::exchange(next, next + size));
}

void recycle(Entry entry) {
  if (entry % entry_kinds != of_page) return;
  Page* page = below<Page>(entry);
  page->background = address_of(std::exchange(spare_pages[page->cell_log2], page));
}

// Makes the entry a page with cells that are this small at least.
Page* refine(Entry& entry, uint64_t cell_log2) {
  Page* old = entry % entry_kinds == of_page ? below<Page>(entry) : nullptr;
  if (old != nullptr && old->cell_log2 <= cell_log2) return old;
  const size_t count = page_size >> cell_log2;
  Page* page = spare_pages[cell_log2];
  if (page != nullptr) {
    spare_pages[cell_log2] = pointer<Page>(page->background);
  } else {
    page = static_cast<Page*>(take_owners_memory(sizeof(Page) + count * sizeof(uint32_t)));
    if (page == nullptr) return nullptr;
  }
  *page = {old != nullptr ? old->background : owner_in_entry(entry),
           old != nullptr ? old->carried : nobody, cell_log2};
  for (size_t cell = 0; cell < count; ++cell)
    page->cells()[cell] = old != nullptr ? old->cell_of(cell << cell_log2) : Page::in_background;
  const Entry replaced = entry;
  publish(entry, address_of(page) | of_page);
  recycle(replaced);
  return page;
}

struct Grant {
  uint32_t object;
  uint64_t start;
  bool has_exact_end;

  Owner owner() const { return object != data::other ? make_owner(object, start) : nobody; }
};

void grant_in_page(Entry& entry, uint64_t start, uint64_t end, const Grant& grant) {
  const uint64_t edges = start | (grant.has_exact_end ? end : 0) | uint64_t{1} << granule_log2;
  Page* page = refine(entry, std::countr_zero(edges));
  if (page == nullptr) return;
  uint32_t cell = Page::in_background;
  if (grant.object != data::other && grant.start == start) {
    cell = grant.object << page_log2 | start % page_size;
  } else if (grant.object != data::other) {
    page->carried = grant.owner();
    cell = Page::carried_in;
  }
  std::fill(&page->cell_of(start), &page->cell_of(end - 1) + 1, cell);
}

// The range lies within the entry.
void grant_in_entry(Entry& entry, int size_log2, uint64_t start, uint64_t end, const Grant& grant) {
  const Entry wanted = entry_for(grant.owner());
  if (entry == wanted) return;
  if (entry % entry_kinds != of_level && end - start == uint64_t{1} << size_log2) {
    const Entry replaced = entry;
    publish(entry, wanted);
    return recycle(replaced);
  }
  if (size_log2 == page_log2) return grant_in_page(entry, start, end, grant);
  if (entry % entry_kinds != of_level) {
    auto* level = static_cast<Entry*>(take_owners_memory(sizeof(Entry) << level_log2));
    if (level == nullptr) return;
    std::fill_n(level, 1 << level_log2, entry);
    publish(entry, address_of(level) | of_level);
  }
  size_log2 -= level_log2;
  for (uint64_t next = 0; start < end; start = next) {
    next = std::min(end, align_up(start + 1, uint64_t{1} << size_log2));
    grant_in_entry(below<Entry>(entry)[start >> size_log2 & ((1 << level_log2) - 1)], size_log2,
                   start, next, grant);
  }
}

void grant_range(uint64_t end, Grant grant) {
  end = std::min(end, uint64_t{1} << address_bits);
  if (end - grant.start > data::largest_object / 2) grant.object = data::other;
  for (uint64_t start = grant.start, next = 0; start < end; start = next) {
    next = std::min(end, align_up(start + 1, uint64_t{1} << top_log2));
    grant_in_entry(top_entries[start >> top_log2], top_log2, start, next, grant);
  }
}

}  // namespace

uint64_t key_of(uint64_t address) {
  int size_log2 = 0;
  const Entry entry = deepest_entry(address, size_log2);
  const Owner owner = entry % entry_kinds == of_page ? below<Page>(entry)->owner_of(address)
                                                     : owner_in_entry(entry);
  return with_start(owner, address) + address;
}

void start_owners() {
  top_entries = reinterpret_cast<Entry*>(reserve(sizeof(Entry) << (address_bits - top_log2)));
}

void give_range(uint64_t start, uint64_t end, uint32_t object) {
  grant_range(end, {object, start, true});
}

void give_block(uint64_t start, uint64_t size, uint32_t object) {
  grant_range(start + std::max<uint64_t>(size, 1), {object, start, false});
}

uint64_t take_block(uint64_t start) {
  const uint64_t key = key_of(start);
  if (object_of_key(key) == data::other || offset_of_key(key) != 0) return start;
  const Owner owner = key - start;
  uint64_t end = start;
  for (bool goes_on = true; goes_on;) {
    int size_log2 = 0;
    const Entry entry = deepest_entry(end, size_log2);
    const uint64_t entry_end = align_up(end + 1, uint64_t{1} << size_log2);
    if (entry % entry_kinds != of_page) {
      if (owner_in_entry(entry) != owner) break;
      give_range(end, entry_end, data::other);
      end = entry_end;
      continue;
    }
    Page& page = *below<Page>(entry);
    const uint32_t own_cell = page.cell_of(end);
    if (page.owner_in(own_cell, end) != owner) break;
    for (; end < entry_end && page.cell_of(end) == own_cell; end += uint64_t{1} << page.cell_log2)
      page.cell_of(end) = Page::in_background;
    goes_on = end == entry_end;
  }
  return end;
}

}  // namespace tally::engine
