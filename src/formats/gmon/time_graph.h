#pragma once

// gprof's estimate of inclusive time. Each call of a function is taken to cost the same, so its
// time passes to its callers in proportion to their calls. Functions that call each other in a
// circle pass their time on as one.

#include <cstdint>
#include <map>
#include <vector>

#include "formats/gmon/gmon_program.h"

namespace tally {

// Times are in samples.
struct TimeGraph {
  static constexpr size_t no_cycle = SIZE_MAX;

  // A function, or a cycle as a whole.
  struct Node {
    uint64_t address = 0;
    double self = 0;
    double children = 0;       // the time of callees, without those in its own cycle
    uint64_t calls = 0;        // from other functions; for a cycle, from outside it
    uint64_t inner_calls = 0;  // from itself; for a cycle, between its members
    size_t cycle = no_cycle;   // the node of the cycle that it is a member of
    std::vector<size_t> members;
    std::vector<size_t> arcs_in;
    std::vector<size_t> arcs_out;

    double total() const { return self + children; }
  };

  // It has no time within a cycle.
  struct Edge {
    size_t caller = 0;
    size_t callee = 0;
    uint64_t calls = 0;
    double self = 0;
    double children = 0;

    double total() const { return self + children; }
  };

  TimeGraph(const std::vector<GmonSamples>& samples, const std::vector<GmonCalls>& calls);

  // Adds a node with no time or calls if there is none.
  size_t node_at(uint64_t address);
  // The node's cycle, or else the node.
  size_t whole_of(size_t node) const {
    return nodes[node].cycle == no_cycle ? node : nodes[node].cycle;
  }
  bool is_inner(const Edge& edge) const { return whole_of(edge.caller) == whole_of(edge.callee); }

  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::map<uint64_t, size_t> nodes_by_address;
};

}  // namespace tally
