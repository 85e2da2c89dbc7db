#pragma once

#include <cstdint>
#include <vector>

#include "formats/gcov/unit.h"

namespace tally::gcov {

enum class Flow : uint8_t { balanced, contradictory, unsolvable };

// Works out every arc's and block's count from the counted arcs, since what enters a block leaves
// it. Where that gives a negative count, clang's gcov takes its magnitude.
Flow solve_flow(FlowGraph& function, bool from_clang);

// How often control entered this set of blocks, or went round a loop within it. A block that is
// listed twice is entered twice, as it is in gcov.
uint64_t executions_of(const FlowGraph& function, const std::vector<uint32_t>& blocks);

// Threads that race for counters can make a solved count negative.
inline uint64_t at_least_zero(int64_t count) { return count < 0 ? 0 : count; }

}  // namespace tally::gcov
