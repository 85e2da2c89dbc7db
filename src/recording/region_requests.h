#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace tally {

// The client requests by which the region and PAPI libraries talk to the engine. The engine keeps
// each thread's nesting, and reports regions that are unbalanced.
enum class RegionRequest : uint64_t {
  is_engine_here = 0x54590000,  // returns 1
  begin = 0x54590001,           // argument 1: the NUL-terminated name
  end = 0x54590002,             // argument 1: the NUL-terminated name
  read_totals = 0x54590003,     // argument 1: the EngineTotals to fill in
};

// What the calling thread has done so far, from some origin. The first are as CountedEvent.
struct EngineTotals {
  static constexpr const char* names[] = {"instructions",
                                          "data_reads",
                                          "data_writes",
                                          "i1_misses",
                                          "ll_instruction_misses",
                                          "d1_read_misses",
                                          "ll_read_misses",
                                          "d1_write_misses",
                                          "ll_write_misses",
                                          "conditional_branches",
                                          "conditional_mispredictions",
                                          "indirect_branches",
                                          "indirect_mispredictions",
                                          "other_branches",  // direct jumps and calls, and returns
                                          "estimated_cycles"};
  static constexpr size_t other_branches = 13;
  static constexpr size_t estimated_cycles = 14;

  uint64_t values[std::size(names)];
  uint32_t known;  // a bit for each
};

}  // namespace tally
