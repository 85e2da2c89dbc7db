#pragma once

#include <cstdint>
#include <vector>

#include "analysis/costs.h"
#include "analysis/function_costs.h"
#include "profile/profile.h"

namespace tally {

// One arc for each site and function called, summed over threads, with the values of every event:
// those of an event that has stacks are worked out from them.
CostTable<Arc> call_arcs(const Profile& profile);

// Who calls whom, for any profile with arcs or stacks. As with an Arc, an edge's cost leaves out
// the calls made while the callee was already running, so recursion counts once.
struct CallGraph {
  explicit CallGraph(const Profile& profile);

  struct Edge {
    FunctionId caller;  // none for work that nobody called
    FunctionId callee;
    LocationId site;  // the most costly one
    uint64_t calls = 0;
  };
  static constexpr uint32_t no_edge = UINT32_MAX;

  FunctionCosts functions;
  std::vector<Edge> edges;
  Costs edge_costs;
  // For each function, the indexes of the edges into it and out of it.
  std::vector<std::vector<uint32_t>> callers;
  std::vector<std::vector<uint32_t>> callees;

  // Every function, callers before their callees as far as recursion allows.
  std::vector<uint32_t> callers_first() const;
  // A number for each function, shared by those that can reach each other. That of a caller is
  // never above its callee's.
  std::vector<uint32_t> cycles() const;
  // Whether each function can reach itself.
  std::vector<bool> recursive_functions() const;
  // The functions of the set, and those that they lead to or that lead to them.
  std::vector<bool> reachable_from(std::vector<bool> set) const;
  std::vector<bool> leading_to(std::vector<bool> set) const;

  // For each function, the last edge of a costly path to it from a root; no_edge for a root.
  std::vector<uint32_t> main_callers(size_t event) const;

  // The edges, the most costly first.
  std::vector<uint32_t> ranked(std::vector<uint32_t> some_edges, size_t event) const;
};

}  // namespace tally
