#include "analysis/pruned_graph.h"

#include <numeric>

namespace tally {
namespace {

std::vector<FunctionId> choose_nodes(const FunctionCosts& costs, size_t event,
                                     const GraphLimits& limits, const std::vector<bool>& hidden) {
  const double least = limits.node_fraction * static_cast<double>(costs.totals[event]);
  std::vector<FunctionId> nodes;
  for (uint32_t function = 0; function < costs.self.rows(); ++function) {
    const uint64_t cost = costs.inclusive[function][event];
    const bool is_hidden = !hidden.empty() && hidden[function];
    if (cost > 0 && static_cast<double>(cost) >= least && !is_hidden) nodes.push_back({function});
  }
  const auto self = [&](FunctionId node) { return costs.self[node.index][event]; };
  const auto inclusive = [&](FunctionId node) { return costs.inclusive[node.index][event]; };
  if (limits.node_count != 0 && nodes.size() > limits.node_count) {
    // By inclusive cost alone, a deep program would show only its spine.
    std::ranges::stable_sort(nodes, std::greater<>(), self);
    const auto rest = nodes.begin() + static_cast<ptrdiff_t>(limits.node_count / 3);
    std::ranges::stable_sort(rest, nodes.end(), std::greater<>(), inclusive);
    nodes.resize(limits.node_count);
  }
  std::ranges::stable_sort(nodes, std::greater<>(), inclusive);
  return nodes;
}

}  // namespace

PrunedGraph prune(const CallGraph& graph, size_t event, const GraphLimits& limits,
                  const std::vector<bool>& hidden) {
  PrunedGraph pruned{choose_nodes(graph.functions, event, limits, hidden)};
  const size_t functions = graph.callers.size();
  std::vector<bool> drawn(functions);
  for (const FunctionId node : pruned.nodes) drawn[node.index] = true;

  std::vector<uint32_t> edges(graph.edges.size());
  std::iota(edges.begin(), edges.end(), 0);
  const double least = limits.edge_fraction * static_cast<double>(graph.functions.totals[event]);
  std::vector<uint64_t> edges_in(functions);
  std::vector<uint64_t> edges_out(functions);
  for (const uint32_t edge : graph.ranked(edges, event)) {
    const auto [caller, callee, site, calls] = graph.edges[edge];
    if (!caller || !drawn[caller.index] || !drawn[callee.index]) continue;
    const uint64_t cost = graph.edge_costs[edge][event];
    const bool is_first = edges_in[callee.index] == 0 && cost > 0;
    const bool has_room =
        edges_in[callee.index] < limits.max_degree && edges_out[caller.index] < limits.max_degree;
    const bool matters = static_cast<double>(cost) >= least || caller == callee;
    if (!is_first && !(has_room && matters)) continue;
    pruned.edges.push_back({caller, callee, cost, calls});
    if (caller == callee) continue;
    ++edges_in[callee.index];
    ++edges_out[caller.index];
  }

  const std::vector<uint32_t> main_callers = graph.main_callers(event);
  for (const FunctionId node : pruned.nodes) {
    if (edges_in[node.index] > 0) continue;
    uint64_t cost = UINT64_MAX;
    for (uint32_t edge = main_callers[node.index]; edge != CallGraph::no_edge;) {
      const FunctionId caller = graph.edges[edge].caller;
      cost = std::min(cost, graph.edge_costs[edge][event]);
      if (drawn[caller.index]) pruned.edges.push_back({caller, node, cost, 0, true});
      edge = drawn[caller.index] ? CallGraph::no_edge : main_callers[caller.index];
    }
  }
  return pruned;
}

}  // namespace tally
