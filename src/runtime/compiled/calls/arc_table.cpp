#include "runtime/compiled/calls/arc_table.h"

#include "runtime/compiled/common/thread_blocks.h"

namespace tally::compiled {

bool ArcTable::count(uintptr_t from, uintptr_t to) {
  CountedArc*& first = buckets_[((from + 2 * to) >> 2) % bucket_count];
  for (CountedArc* arc = first; arc != nullptr; arc = arc->next) {
    if (arc->from == from && arc->to == to) {
      __atomic_fetch_add(&arc->calls, 1, __ATOMIC_RELAXED);
      return true;
    }
  }
  CountedArc* arc = new_arc();
  if (arc == nullptr) return false;
  *arc = {from, to, 1, first};
  while (!__atomic_compare_exchange_n(&first, &arc->next, arc, true, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
  }
  return true;
}

CountedArc* ArcTable::new_arc() {
  const size_t number = __atomic_fetch_add(&arcs_, 1, __ATOMIC_RELAXED) + arcs_in_first_chunk;
  const int chunk = 63 - __builtin_clzl(number / arcs_in_first_chunk);
  const size_t chunk_size = arcs_in_first_chunk << chunk;
  CountedArc* arcs = chunks_[chunk];
  if (arcs == nullptr) {
    arcs = map_pages<CountedArc>(chunk_size);
    chunks_[chunk] = arcs;
  }
  return arcs != nullptr ? arcs + (number - chunk_size) : nullptr;
}

}  // namespace tally::compiled
