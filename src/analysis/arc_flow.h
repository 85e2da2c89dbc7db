#pragma once

// What can be said about whole stacks from call arcs alone, by assuming that all calls of a
// function in one thread spend their cost alike. Every estimate that tally makes from arcs rests on
// this.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "analysis/costs.h"
#include "profile/profile.h"

namespace tally {

using FunctionSet = std::vector<bool>;  // indexed by function id

// The arcs of a profile as links between nodes, each of which is one function in one thread.
struct ArcGraph {
  explicit ArcGraph(const Profile& source);

  static constexpr uint32_t root = UINT32_MAX;  // the caller of what nobody called
  struct Node {
    FunctionId function;
    ThreadId thread;
    // These leave out a function's calls of itself. The last link in is the node's spare one.
    std::vector<uint32_t> links_in;
    std::vector<uint32_t> links_out;
  };
  struct Link {
    uint32_t caller = root;
    uint32_t callee = 0;
    LocationId site;
  };

  const Profile& profile;
  std::vector<Node> nodes;
  // One for each row of the arcs, then a spare one from the root to each node, for the cost that no
  // arc accounts for.
  std::vector<Link> links;
  std::vector<uint32_t> node_of_self_row;
  Costs self;

  bool is_arc(uint32_t link) const { return link < profile.arcs.size(); }
  size_t arcs_into(uint32_t node) const { return nodes[node].links_in.size() - 1; }

  // These are indexed by node. A search does not enter the nodes that it is to avoid.
  std::vector<bool> nodes_of(const FunctionSet& set) const;
  std::vector<bool> reached_from(std::vector<bool> start,
                                 const std::vector<bool>& avoid = {}) const;
  std::vector<bool> leading_to(std::vector<bool> end) const;
  // Whether each node can run both with and without one of the set on the stack.
  std::vector<bool> partly_under(const FunctionSet& set) const;
};

// How one event's cost flows through the graph.
struct ArcFlow {
  ArcFlow(const ArcGraph& links, size_t flowing);

  const ArcGraph& graph;
  size_t event;
  // For each link, the part of its callee's cost that came through it. A call that closes a cycle
  // has none, so that `order` can put each node before those that it calls.
  std::vector<double> shares;
  std::vector<uint32_t> order;

  uint64_t cost(uint32_t link) const {
    return graph.is_arc(link) ? graph.profile.arcs.values(link)[event] : 0;
  }

  // For each node, the part of its cost whose innermost decisive link says yes.
  enum class Verdict : uint8_t { no, yes, ask_caller };
  std::vector<double> part_through(
      const std::function<Verdict(const ArcGraph::Link&)>& judge) const;
  // For each node, the part of its self cost that has one of the set on the stack.
  std::vector<double> part_under(const FunctionSet& set) const;
  // For each node, the part of its inclusive cost that goes into one of the set.
  std::vector<double> part_leading_to(const FunctionSet& set) const;
};

// Adjusts the arcs into each function, from the callees up, until they add up to what it and its
// own calls cost. An edit that estimates arcs ends with this, so that the profile keeps its laws.
void balance_arcs(Profile& profile, const std::vector<size_t>& events);

}  // namespace tally
