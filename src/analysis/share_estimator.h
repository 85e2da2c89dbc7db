#pragma once

#include <vector>

#include "analysis/call_graph.h"

namespace tally {

// Both are indexed by function id.
using FunctionSet = std::vector<bool>;
using Shares = std::vector<double>;

// Answers questions about whole stacks from one event's arcs, by assuming that all calls of a
// function spend their cost alike.
class ShareEstimator {
public:
  ShareEstimator(const CallGraph& graph, size_t event)
      : graph_(graph), event_(event), order_(graph.callers_first()) {}

  // The part of each function's own work that is done with one of the set on the stack.
  Shares under(const FunctionSet& set) const;
  // The part of each function's inclusive cost that goes into one of the set.
  Shares leading_to(const FunctionSet& set) const;

private:
  double cost(uint32_t edge) const { return static_cast<double>(graph_.edge_costs[edge][event_]); }
  double self(size_t function) const {
    return static_cast<double>(graph_.functions.self[function][event_]);
  }
  void correct_for_recursion(const FunctionSet& set, Shares& shares) const;

  const CallGraph& graph_;
  size_t event_;
  std::vector<uint32_t> order_;
};

}  // namespace tally
