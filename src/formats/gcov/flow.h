#pragma once

#include <cstdint>
#include <vector>

#include "formats/gcov/unit.h"

namespace tally::gcov {

// Works out every arc's and block's count from the counted arcs, since what enters a block leaves
// it. Returns false if the counters do not determine them.
bool solve_flow(FlowGraph& function);

// How often control entered this set of blocks, or went round a loop within it. A block that is
// listed twice is entered twice, as it is in gcov.
uint64_t executions_of(const FlowGraph& function, const std::vector<uint32_t>& blocks);

// Threads that race for counters can make a solved count negative.
inline uint64_t at_least_zero(int64_t count) { return count < 0 ? 0 : count; }

}  // namespace tally::gcov
