#pragma once

#include <cstdint>
#include <vector>

#include "analysis/call_graph.h"

namespace tally {

// The defaults are those of gperftools.
struct GraphLimits {
  uint64_t node_count = 80;      // 0 for no limit
  double node_fraction = 0.005;  // of the total, that a function's inclusive cost must reach
  double edge_fraction = 0.001;
  uint64_t max_degree = 8;  // edges into or out of one node
};

// The part of a call graph that is worth drawing.
struct PrunedGraph {
  struct Edge {
    FunctionId caller;
    FunctionId callee;
    uint64_t cost = 0;
    uint64_t calls = 0;
    bool is_indirect = false;  // it stands for a path through functions that were left out
  };

  std::vector<FunctionId> nodes;  // the most costly first
  std::vector<Edge> edges;
};

// A node keeps at least one edge from a caller, whatever the limits. `hidden` may be empty.
PrunedGraph prune(const CallGraph& graph, size_t event, const GraphLimits& limits,
                  const std::vector<bool>& hidden = {});

}  // namespace tally
