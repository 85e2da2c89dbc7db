#pragma once

#include <cstdint>
#include <vector>

#include "analysis/costs.h"
#include "profile/profile.h"

namespace tally {

// The profile's stacks as a tree of functions: the shape of a flame graph. Node 0 is the root,
// which has no function, and a parent's index is below its children's.
struct ContextTree {
  // A function for which `skipped` is true is left out, and its self cost goes to its parent.
  // With `fold_recursion`, a function that calls itself directly stays in its own node.
  explicit ContextTree(const Profile& profile, const std::vector<bool>& skipped = {},
                       bool fold_recursion = false);

  struct Node {
    uint32_t parent = 0;
    FunctionId function;
    std::vector<uint32_t> children;
  };

  std::vector<Node> nodes;
  std::vector<uint32_t> node_of_stack;
  Costs self;
  Costs inclusive;
};

}  // namespace tally
