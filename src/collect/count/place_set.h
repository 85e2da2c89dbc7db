#pragma once

#include <array>
#include <bit>
#include <map>

#include "collect/count/thread_costs.h"

namespace tally {

// One value for each page of places that is used. Neighbouring lookups are quick.
template <typename Page>
class PlacePages {
public:
  static constexpr uint64_t page_size = 4096;

  Page& page_of(Place place) {
    const uint64_t number = place / page_size;
    auto& recent = recent_[number % recent_.size()];
    if (recent.second == nullptr || recent.first != number)
      recent = {number, &pages_[number * page_size]};
    return *recent.second;
  }
  // In order, by first place.
  std::map<Place, Page>& pages() { return pages_; }
  const std::map<Place, Page>& pages() const { return pages_; }

private:
  std::map<Place, Page> pages_;
  std::vector<std::pair<uint64_t, Page*>> recent_{8192};
};

// Numbers a set of places in their order.
class PlaceSet {
public:
  void insert(Place place) {
    pages_.page_of(place).bits[place % 4096 / 64] |= uint64_t{1} << place % 64;
  }

  // Call this once, between the last `insert` and the first `index_of`. Returns the number of
  // places.
  uint32_t number() {
    uint32_t count = 0;
    for (auto& [start, page] : pages_.pages()) {
      for (size_t word = 0; word < page.bits.size(); ++word) {
        page.first_index[word] = std::exchange(count, count + std::popcount(page.bits[word]));
      }
    }
    return count;
  }

  uint32_t index_of(Place place) {
    const Page& page = pages_.page_of(place);
    const size_t word = place % 4096 / 64;
    return page.first_index[word] +
           std::popcount(page.bits[word] & ((uint64_t{1} << place % 64) - 1));
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [start, page] : pages_.pages()) {
      for (size_t word = 0; word < page.bits.size(); ++word) {
        for (uint64_t bits = page.bits[word]; bits != 0; bits &= bits - 1) {
          visit(start + word * 64 + std::countr_zero(bits));
        }
      }
    }
  }

private:
  struct Page {
    std::array<uint64_t, 64> bits{};
    std::array<uint32_t, 64> first_index{};
  };
  PlacePages<Page> pages_;
};

}  // namespace tally
