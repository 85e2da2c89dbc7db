#include "formats/gcov/flow.h"

#include <algorithm>
#include <map>

namespace tally::gcov {
namespace {

// Counts wrap instead of overflowing, whatever the file says.
int64_t plus(int64_t a, uint64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }
int64_t minus(int64_t a, uint64_t b) { return plus(a, -b); }

int64_t sum_of(const FlowGraph& function, const std::vector<uint32_t>& arcs) {
  int64_t sum = 0;
  for (const uint32_t arc : arcs) sum = plus(sum, function.arcs[arc].count);
  return sum;
}

// The arcs without counters form a tree, which is solved from its leaves. The entry and the exit
// are its root: nothing balances at either alone.
class TreeSolver {
public:
  TreeSolver(FlowGraph& function, bool takes_magnitude)
      : function_(function), takes_magnitude_(takes_magnitude), unknowns_(function.blocks.size()) {
    for (const FlowArc& arc : function.arcs) {
      known_.push_back(arc.counted);
      if (arc.counted) continue;
      ++unknowns_[arc.from];
      ++unknowns_[arc.to];
    }
  }

  Flow solve() {
    for (uint32_t block = 0; block < unknowns_.size(); ++block) offer(block);
    while (!leaves_.empty()) {
      const FlowBlock& block = function_.blocks[leaves_.back()];
      leaves_.pop_back();
      balance(block.arcs_in, block.arcs_out);
      balance(block.arcs_out, block.arcs_in);
    }
    return std::find(known_.begin(), known_.end(), false) == known_.end() ? flow_
                                                                          : Flow::unsolvable;
  }

private:
  void offer(uint32_t block) {
    if (block > exit_block && unknowns_[block] == 1) leaves_.push_back(block);
  }

  void balance(const std::vector<uint32_t>& side, const std::vector<uint32_t>& other_side) {
    const auto index = std::ranges::find_if(side, [&](uint32_t arc) { return !known_[arc]; });
    if (index == side.end()) return;
    FlowArc& arc = function_.arcs[*index];
    arc.count = minus(sum_of(function_, other_side), sum_of(function_, side));
    // A fake arc is rightly negative where a call returns twice.
    if (arc.count < 0 && !arc.fake) flow_ = Flow::contradictory;
    if (arc.count < 0 && takes_magnitude_) arc.count = minus(0, arc.count);
    known_[*index] = true;
    for (const uint32_t block : {arc.from, arc.to}) {
      --unknowns_[block];
      offer(block);
    }
  }

  FlowGraph& function_;
  bool takes_magnitude_;
  std::vector<bool> known_;
  std::vector<uint32_t> unknowns_;
  std::vector<uint32_t> leaves_;
  Flow flow_ = Flow::balanced;
};

// The flow that is left on the arcs within a set of blocks, as its cycles are taken out.
class CycleCounter {
public:
  CycleCounter(const FlowGraph& function, const std::vector<uint32_t>& blocks) {
    for (const uint32_t block : blocks) nodes_[block];
    for (auto& [block, node] : nodes_) {
      for (const uint32_t index : function.blocks[block].arcs_out) {
        const FlowArc& arc = function.arcs[index];
        const auto to = nodes_.find(arc.to);
        if (to != nodes_.end() && arc.count > 0) node.edges.push_back({&to->second, arc.count});
      }
    }
  }

  bool contains(uint32_t block) const { return nodes_.contains(block); }

  uint64_t count() {
    uint64_t rounds = 0;
    for (auto& [block, start] : nodes_) {
      enter(start);
      while (!path_.empty()) rounds += step();
    }
    return rounds;
  }

private:
  struct Node;
  struct Edge {
    Node* to;
    int64_t flow;
  };
  struct Node {
    std::vector<Edge> edges;
    size_t next = 0;  // the edges before this one are spent, or lead to no cycle
    bool on_path = false;
  };

  void enter(Node& node) {
    node.on_path = true;
    path_.push_back(&node);
  }
  void leave() {
    path_.back()->on_path = false;
    path_.pop_back();
  }

  // One move of a depth-first search. Returns the flow of the cycle that it closed, if any.
  uint64_t step() {
    Node& node = *path_.back();
    if (node.next == node.edges.size()) {
      leave();
      return 0;
    }
    const Edge& edge = node.edges[node.next];
    if (edge.flow == 0 || edge.to->next == edge.to->edges.size()) {
      ++node.next;
    } else if (edge.to->on_path) {
      return take_out_cycle(*edge.to);
    } else {
      enter(*edge.to);
    }
    return 0;
  }

  uint64_t take_out_cycle(const Node& head) {
    const auto first = std::ranges::find(path_, &head);
    int64_t flow = INT64_MAX;
    for (auto node = first; node != path_.end(); ++node) {
      flow = std::min(flow, (*node)->edges[(*node)->next].flow);
    }
    for (auto node = first; node != path_.end(); ++node) (*node)->edges[(*node)->next].flow -= flow;
    while (path_.back() != &head) leave();
    return flow;
  }

  std::map<uint32_t, Node> nodes_;
  std::vector<Node*> path_;
};

}  // namespace

Flow solve_flow(FlowGraph& function, bool from_clang) {
  const Flow flow = TreeSolver(function, from_clang).solve();
  for (FlowBlock& block : function.blocks) {
    block.count = sum_of(function, block.arcs_out.empty() ? block.arcs_in : block.arcs_out);
  }
  return flow;
}

uint64_t executions_of(const FlowGraph& function, const std::vector<uint32_t>& blocks) {
  CycleCounter cycles(function, blocks);
  int64_t entries = 0;
  for (const uint32_t block : blocks) {
    if (block == entry_block) entries = plus(entries, function.blocks[block].count);
    for (const uint32_t index : function.blocks[block].arcs_in) {
      const FlowArc& arc = function.arcs[index];
      if (!cycles.contains(arc.from)) entries = plus(entries, arc.count);
    }
  }
  return at_least_zero(plus(entries, cycles.count()));
}

}  // namespace tally::gcov
