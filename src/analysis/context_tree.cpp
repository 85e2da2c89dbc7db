#include "analysis/context_tree.h"

#include "analysis/lookup.h"
#include "analysis/numbering.h"

namespace tally {

ContextTree::ContextTree(const Profile& profile, const std::vector<bool>& skipped,
                         bool fold_recursion)
    : nodes(1) {
  Numbering numbers;
  for (const StackNode& frame : profile.stacks) {
    const uint32_t parent = frame.caller ? node_of_stack[frame.caller.index] : 0;
    const FunctionId function = function_at(profile, frame.location);
    if ((!skipped.empty() && skipped[function.index]) ||
        (fold_recursion && nodes[parent].function == function)) {
      node_of_stack.push_back(parent);
      continue;
    }
    const auto [number, is_new] = numbers.number(pair_key(parent, function.index));
    node_of_stack.push_back(number + 1);
    if (!is_new) continue;
    nodes[parent].children.push_back(number + 1);
    nodes.push_back({parent, function});
  }

  self = Costs(nodes.size(), profile.events.size());
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const StackId stack = profile.stack_costs.key(row).stack;
    self.add(node_of_stack[stack.index], profile.stack_costs.values(row));
  }
  inclusive = self;
  for (size_t node = nodes.size() - 1; node > 0; --node) {
    inclusive.add(nodes[node].parent, inclusive[node]);
  }
}

}  // namespace tally
