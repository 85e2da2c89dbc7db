#include "analysis/call_graph.h"

#include <queue>

#include "analysis/lookup.h"
#include "analysis/numbering.h"

namespace tally {
namespace {

// Adds to `reached` what following each function's `links` to their `end` leads to.
std::vector<bool> closure(std::vector<bool> reached,
                          const std::vector<std::vector<uint32_t>>& links,
                          const std::vector<CallGraph::Edge>& edges,
                          FunctionId CallGraph::Edge::*end) {
  std::vector<uint32_t> pending;
  for (uint32_t function = 0; function < reached.size(); ++function) {
    if (reached[function]) pending.push_back(function);
  }
  while (!pending.empty()) {
    const uint32_t function = pending.back();
    pending.pop_back();
    for (const uint32_t edge : links[function]) {
      const FunctionId next = edges[edge].*end;
      if (!next || reached[next.index]) continue;
      reached[next.index] = true;
      pending.push_back(next.index);
    }
  }
  return reached;
}

}  // namespace

CostTable<Arc> call_arcs(const Profile& profile) {
  const std::vector<InclusiveSource> sources = sources_of_calls(profile);
  const std::vector<uint64_t> zeros(sources.size());
  CostTable<Arc> arcs;
  Numbering rows;
  const auto add = [&](const Arc& arc, std::span<const uint64_t> values, InclusiveSource source) {
    const auto [row, is_new] =
        rows.number(pair_key(arc.site.index, function_at(profile, arc.callee).index));
    if (is_new) arcs.add({arc.site, arc.callee}, zeros);
    arcs.key(row).calls += arc.calls;
    for (size_t event = 0; event < values.size(); ++event) {
      if (sources[event] == source) arcs.values(row)[event] += values[event];
    }
  };
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    add(profile.arcs.key(row), profile.arcs.values(row), InclusiveSource::arcs);
  }
  std::vector<size_t> of_stacks;
  for (size_t event = 0; event < sources.size(); ++event) {
    if (sources[event] == InclusiveSource::stacks) of_stacks.push_back(event);
  }
  const Costs below = costs_below_nodes(profile);
  const std::vector<bool> outermost =
      outermost_nodes(profile, functions_of_nodes(profile), profile.functions.size());
  for (const StackNode& node : profile.stacks) {
    const uint32_t index = profile.stacks.id_of(node).index;
    if (std::ranges::none_of(of_stacks, [&](size_t event) { return below[index][event]; }))
      continue;
    add({site_of(profile, {index}), node.location}, outermost[index] ? below[index] : zeros,
        InclusiveSource::stacks);
  }
  return arcs;
}

CallGraph::CallGraph(const Profile& profile)
    : functions(profile),
      edge_costs(0, profile.events.size()),
      callers(profile.functions.size()),
      callees(profile.functions.size()) {
  const CostTable<Arc> arcs = call_arcs(profile);
  Numbering numbers;
  std::vector<uint64_t> cost_at_site;
  for (size_t row = 0; row < arcs.size(); ++row) {
    const Arc& arc = arcs.key(row);
    const FunctionId caller = function_at(profile, arc.site);
    const FunctionId callee = function_at(profile, arc.callee);
    const auto [edge, is_new] = numbers.number(pair_key(caller.index, callee.index));
    if (is_new) {
      edges.push_back({caller, callee, arc.site});
      cost_at_site.push_back(0);
      callers[callee.index].push_back(edge);
      if (caller) callees[caller.index].push_back(edge);
    }
    edges[edge].calls += arc.calls;
    edge_costs.add(edge, arcs.values(row));
    if (arcs.width() > 0 && arcs.values(row)[0] > cost_at_site[edge]) {
      cost_at_site[edge] = arcs.values(row)[0];
      edges[edge].site = arc.site;
    }
  }
}

// The reverse of the order in which a depth-first search finishes them.
std::vector<uint32_t> CallGraph::callers_first() const {
  std::vector<uint32_t> order;
  std::vector<bool> seen(callees.size());
  std::vector<std::pair<uint32_t, size_t>> path;
  const auto enter = [&](uint32_t function) {
    if (!seen[function]) path.emplace_back(function, 0);
    seen[function] = true;
  };
  const auto search_from = [&](uint32_t start) {
    for (enter(start); !path.empty();) {
      auto& [function, next] = path.back();
      if (next < callees[function].size()) {
        enter(edges[callees[function][next++]].callee.index);
      } else {
        order.push_back(function);
        path.pop_back();
      }
    }
  };
  for (const Edge& edge : edges) {
    if (!edge.caller) search_from(edge.callee.index);
  }
  for (uint32_t function = 0; function < callees.size(); ++function) search_from(function);
  std::ranges::reverse(order);
  return order;
}

// Kosaraju's method: in this order, the callers of a function that are still unseen share its
// cycle.
std::vector<uint32_t> CallGraph::cycles() const {
  constexpr uint32_t unseen = UINT32_MAX;
  std::vector<uint32_t> cycle(callers.size(), unseen);
  uint32_t count = 0;
  for (const uint32_t first : callers_first()) {
    if (cycle[first] != unseen) continue;
    cycle[first] = count++;
    for (std::vector<uint32_t> pending = {first}; !pending.empty();) {
      const uint32_t function = pending.back();
      pending.pop_back();
      for (const uint32_t edge : callers[function]) {
        const FunctionId caller = edges[edge].caller;
        if (!caller || cycle[caller.index] != unseen) continue;
        cycle[caller.index] = cycle[first];
        pending.push_back(caller.index);
      }
    }
  }
  return cycle;
}

std::vector<bool> CallGraph::recursive_functions() const {
  const std::vector<uint32_t> cycle = cycles();
  std::vector<bool> recursive(callers.size());
  for (const Edge& edge : edges) {
    if (edge.caller && cycle[edge.caller.index] == cycle[edge.callee.index])
      recursive[edge.callee.index] = true;
  }
  return recursive;
}

std::vector<bool> CallGraph::reachable_from(std::vector<bool> set) const {
  return closure(std::move(set), callees, edges, &Edge::callee);
}

std::vector<bool> CallGraph::leading_to(std::vector<bool> set) const {
  return closure(std::move(set), callers, edges, &Edge::caller);
}

// Grows a spanning tree from the roots by always taking the most costly edge that leaves it.
std::vector<uint32_t> CallGraph::main_callers(size_t event) const {
  std::vector<uint32_t> main_caller(callees.size(), no_edge);
  std::vector<bool> reached(callees.size());
  std::priority_queue<std::pair<uint64_t, uint32_t>> frontier;
  const auto reach = [&](uint32_t function) {
    reached[function] = true;
    for (const uint32_t edge : callees[function]) frontier.emplace(edge_costs[edge][event], edge);
  };
  const auto grow = [&] {
    while (!frontier.empty()) {
      const uint32_t edge = frontier.top().second;
      frontier.pop();
      const uint32_t callee = edges[edge].callee.index;
      if (reached[callee]) continue;
      if (edges[edge].caller) main_caller[callee] = edge;
      reach(callee);
    }
  };
  for (uint32_t function = 0; function < callers.size(); ++function) {
    if (callers[function].empty()) reach(function);
    for (const uint32_t edge : callers[function]) {
      if (!edges[edge].caller) frontier.emplace(edge_costs[edge][event], edge);
    }
  }
  grow();
  for (const uint32_t function : callers_first()) {
    if (!reached[function]) reach(function);
    grow();
  }
  return main_caller;
}

std::vector<uint32_t> CallGraph::ranked(std::vector<uint32_t> some_edges, size_t event) const {
  std::ranges::stable_sort(some_edges, std::greater<>(), [&](uint32_t edge) {
    return std::pair(event < edge_costs.events() ? edge_costs[edge][event] : 0, edges[edge].calls);
  });
  return some_edges;
}

}  // namespace tally
