#pragma once

// One thread's calls, in a hash table that mcount.S searches. Arcs never move, so a signal handler
// may add one at any time.

#include <cstddef>
#include <cstdint>

namespace tally::compiled {

struct CountedArc {
  uintptr_t from;  // the return address of the call
  uintptr_t to;    // the return address of the callee's call of mcount
  uint64_t calls;
  CountedArc* next;
};

// All zero is an empty table.
class ArcTable {
public:
  // False for want of memory. It calls nothing in libc.
  bool count(uintptr_t from, uintptr_t to);

  template <typename Visit>
  void for_each(Visit visit) const {
    for (CountedArc* const& first : buckets_) {
      for (const CountedArc* arc = __atomic_load_n(&first, __ATOMIC_ACQUIRE); arc != nullptr;
           arc = arc->next) {
        visit(*arc);
      }
    }
  }

private:
  static constexpr size_t bucket_count = size_t{1} << 16;  // as in mcount.S
  static constexpr size_t arcs_in_first_chunk = 2048;      // each further chunk is twice as large

  CountedArc* new_arc();

  CountedArc* buckets_[bucket_count];  // first, for mcount.S
  CountedArc* chunks_[32];
  size_t arcs_;
};

}  // namespace tally::compiled
