#pragma once

// The simulated caches: I1, D1 and a unified LL, all private to a thread, with true LRU, allocation
// on writes, and virtual addresses. LL is consulted only on a first-level miss. An access that
// spans lines touches each, and is one access and at most one miss.

#include <sys/ucontext.h>

#include "engine/sim/first_level.h"

namespace tally::engine {

extern FirstLevelShape i1_shape, d1_shape;

void start_cache_model(Thread& first);
// Empties a thread's caches and branch predictor.
void reset_simulation(Thread& thread);
// At a thread's end, so that the lines that are still in D1 count for their objects' use too.
void retire_all_lines(Thread& thread);
// Pages that mremap moves keep their physical addresses, and so their place in a real LL.
void simulate_moved_pages(Thread& thread, uint64_t from, uint64_t size, uint64_t to);

// Follows a miss stub in the cold code. Thread::helper_argument points at it, and
// Thread::helper_address is the address.
struct MissSite {
  Slot misses;  // first level, then last
  uint16_t size;
  int16_t stamp;                  // to be added to the ticks register
  recording::CountedEvent event;  // for the first level; the next one is for the last
  // The pushes or pops right before this one that were not checked. Theirs are the slots before.
  uint8_t unchecked = 0;
  bool skips_first_line = false;  // a fetch that begins in the line of the one before
  // Its data::Site follows its counters.
  bool is_charged : 1 = false;
  bool modifies : 1 = false;

  Slot data_site() const { return misses + 2 * sizeof(uint64_t); }
};

// As Thread::helper_argument, for an instruction whose number of accesses varies. Its slots count
// reads, their misses at both levels, and then the same for writes. If accesses are charged
// to data, a site for reads and one for writes follow.
struct VariableAccess {
  Slot slots;
  int16_t stamp;
  uint8_t size;
  bool reads_rsi : 1 = false;
  bool reads_rdi : 1 = false;  // for a vector access, that it reads
  bool writes_rdi : 1 = false;
  bool has_wide_indices : 1 = false;
  bool is_evex : 1 = false;
  bool is_packed : 1 = false;
  uint8_t scale_log2 : 2 = 0;
};

// The addresses of the helpers for a MissSite, which depend on the geometry.
uint64_t fetch_miss_helper();
uint64_t data_miss_helper();
uint64_t charged_access_helper();
// After the instruction: rcx, rsi and rdi were deferred_addresses[0 to 2] and are now `registers`.
[[gnu::no_caller_saved_registers]] void repeated_string_helper();
// Before it: the base is helper_address, and the number of lanes deferred_addresses[0].
[[gnu::no_caller_saved_registers]] void gathered_access_helper();
[[gnu::no_caller_saved_registers]] void masked_access_helper();

// The repetitions that ran before a signal came.
void simulate_interrupted_string(Thread& thread, const mcontext_t& context);

}  // namespace tally::engine
