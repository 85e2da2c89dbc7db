#pragma once

// Finding the same function or line again after a rebuild.

#include <cstdint>
#include <vector>

#include "analysis/diff.h"

namespace tally {

// Every function of both profiles, once. Functions match by symbol, then by name. In stripped code,
// whose addresses move, they match by size and number of calls.
std::vector<Diff::FunctionPair> match_functions(const Diff& diff);

// What is known of an executed line, without its text.
struct LineTraits {
  uint32_t number = 0;
  uint64_t cost = 0;
  uint32_t instructions = 0;  // distinct ones that ran
};

// Pairs the lines of one function in two builds, keeping their order, so that as many as possible
// look alike and keep their distances. It gives indexes into the lists, which rise by number, with
// SIZE_MAX for no partner. `start` is the line of the function's declaration.
std::vector<Both<size_t>> align_lines(const Both<std::vector<LineTraits>>& lines,
                                      Both<uint32_t> start);

// The same for a file that is known not to have changed, or to have moved as a whole.
std::vector<Both<size_t>> pair_by_distance(const Both<std::vector<LineTraits>>& lines,
                                           Both<uint32_t> start);

}  // namespace tally
