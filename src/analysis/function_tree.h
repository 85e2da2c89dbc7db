#pragma once

#include <cstdint>
#include <vector>

#include "analysis/context_tree.h"
#include "profile/profile.h"

namespace tally {

enum class TreeDirection : uint8_t {
  top_down,   // the roots are what nobody called, and a child is a callee
  bottom_up,  // the roots are the functions with their self costs, and a child is a caller
};

// One event's calling contexts, seen from either end. Direct recursion is folded. The whole of a
// bottom-up tree can be far larger than the profile, so nodes are made when they are asked for.
class FunctionTree {
public:
  static constexpr uint32_t root = 0;  // has no function, and all the cost
  static constexpr uint32_t farthest_caller = 1000;

  struct Node {
    FunctionId function;
    uint32_t parent = root;
    uint32_t depth = 0;
    uint64_t cost = 0;
    uint64_t self = 0;  // the part of `cost` that is in no child of a top-down tree
    bool has_children = false;
  };

  // The frames of `skipped` functions are left out, as in ContextTree.
  FunctionTree(const Profile& profile, size_t event, TreeDirection direction,
               const std::vector<bool>& skipped = {});

  // Whether the event has only call arcs, from which its stacks had to be estimated.
  bool is_estimate() const { return is_estimate_; }

  size_t size() const { return nodes_.size(); }
  Node operator[](uint32_t node) const { return nodes_[node]; }
  // Those that have a cost, the most costly first.
  std::vector<uint32_t> children(uint32_t node);

private:
  // Cost that has been followed as far as this node of the contexts.
  struct Trail {
    uint32_t context = 0;
    uint64_t cost = 0;
  };
  struct Growth {
    std::vector<Trail> trails;  // until the children are made
    std::vector<uint32_t> children;
  };

  void add_callees(uint32_t parent, uint32_t context);
  void add_callers(uint32_t parent, const std::vector<Trail>& trails);
  uint32_t add(FunctionId function, uint32_t parent);

  size_t event_;
  TreeDirection direction_;
  bool is_estimate_;
  std::vector<bool> skipped_;
  ContextTree contexts_;
  std::vector<Node> nodes_;
  std::vector<Growth> growth_;
};

}  // namespace tally
