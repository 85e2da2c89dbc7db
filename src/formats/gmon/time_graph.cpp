#include "formats/gmon/time_graph.h"

#include <algorithm>
#include <utility>

namespace tally {
namespace {

using NodeList = std::vector<size_t>;

// Appends the nodes that `start` leads to along `arcs`, each after all that it leads to.
void append_postorder(const TimeGraph& graph, size_t start, NodeList TimeGraph::Node::*arcs,
                      std::vector<bool>& is_seen, NodeList& order) {
  for (std::vector pending = {std::pair(start, false)}; !pending.empty();) {
    const auto [node, is_finished] = pending.back();
    pending.pop_back();
    if (is_finished) order.push_back(node);
    if (is_seen[node]) continue;
    is_seen[node] = true;
    pending.emplace_back(node, true);
    for (const size_t index : graph.nodes[node].*arcs) {
      const TimeGraph::Edge& edge = graph.edges[index];
      pending.emplace_back(edge.caller == node ? edge.callee : edge.caller, false);
    }
  }
}

// The strongly connected components by Kosaraju's method, callees before their callers.
std::vector<NodeList> components_from_leaves(const TimeGraph& graph) {
  NodeList order;
  std::vector<bool> is_seen(graph.nodes.size());
  for (const auto& [address, node] : graph.nodes_by_address) {
    append_postorder(graph, node, &TimeGraph::Node::arcs_in, is_seen, order);
  }
  std::vector<NodeList> components;
  is_seen.assign(is_seen.size(), false);
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    if (is_seen[*node]) continue;
    append_postorder(graph, *node, &TimeGraph::Node::arcs_out, is_seen, components.emplace_back());
  }
  return components;
}

void collapse_cycle(TimeGraph& graph, const NodeList& members) {
  for (const size_t member : members) graph.nodes[member].cycle = graph.nodes.size();
  TimeGraph::Node cycle{.members = members};
  for (const size_t member : members) {
    cycle.self += graph.nodes[member].self;
    for (const size_t index : graph.nodes[member].arcs_in) {
      const TimeGraph::Edge& edge = graph.edges[index];
      if (edge.caller != member)
        (graph.is_inner(edge) ? cycle.inner_calls : cycle.calls) += edge.calls;
    }
  }
  graph.nodes.push_back(std::move(cycle));
}

void take_time_of_callees(TimeGraph& graph, size_t caller) {
  TimeGraph::Node& node = graph.nodes[caller];
  for (const size_t index : node.arcs_out) {
    TimeGraph::Edge& edge = graph.edges[index];
    if (graph.is_inner(edge)) continue;
    const TimeGraph::Node& callee = graph.nodes[graph.whole_of(edge.callee)];
    const double share = static_cast<double>(edge.calls) / static_cast<double>(callee.calls);
    edge.self = callee.self * share;
    edge.children = callee.children * share;
    node.children += edge.total();
  }
  if (node.cycle != TimeGraph::no_cycle) graph.nodes[node.cycle].children += node.children;
}

}  // namespace

TimeGraph::TimeGraph(const std::vector<GmonSamples>& samples, const std::vector<GmonCalls>& calls) {
  for (const GmonSamples& share : samples) nodes[node_at(share.function)].self += share.samples;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> calls_between;
  for (const GmonCalls& arc : calls) calls_between[{arc.caller, arc.callee}] += arc.calls;
  for (const auto& [ends, count] : calls_between) {
    const Edge edge{node_at(ends.first), node_at(ends.second), count};
    nodes[edge.caller].arcs_out.push_back(edges.size());
    nodes[edge.callee].arcs_in.push_back(edges.size());
    (edge.caller == edge.callee ? nodes[edge.callee].inner_calls : nodes[edge.callee].calls) +=
        count;
    edges.push_back(edge);
  }
  for (const NodeList& component : components_from_leaves(*this)) {
    if (component.size() > 1) collapse_cycle(*this, component);
    for (const size_t node : component) take_time_of_callees(*this, node);
  }
}

size_t TimeGraph::node_at(uint64_t address) {
  const auto [known, is_new] = nodes_by_address.emplace(address, nodes.size());
  if (is_new) nodes.push_back({address});
  return known->second;
}

}  // namespace tally
