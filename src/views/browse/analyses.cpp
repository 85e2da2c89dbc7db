#include "views/browse/analyses.h"

#include <queue>

#include "analysis/startup.h"

namespace tally::browse {
namespace {

// The costly paths show at once, as far as a screen or two holds them.
void open_costly_nodes(FoldedTree& folded) {
  constexpr size_t most_open = 40;
  const uint64_t total = folded.tree[FunctionTree::root].cost;
  std::priority_queue<std::pair<uint64_t, uint32_t>> frontier;
  frontier.emplace(total, FunctionTree::root);
  while (!frontier.empty() && frontier.top().first >= total / 5 && folded.open.size() < most_open) {
    const uint32_t node = frontier.top().second;
    frontier.pop();
    folded.open.insert(node);
    for (const uint32_t child : folded.tree.children(node))
      frontier.emplace(folded.tree[child].cost, child);
  }
}

}  // namespace

std::optional<uint32_t> FoldedTree::reveal(const std::vector<bool>& wanted, size_t most) {
  // A bottom-up tree can be far larger than the profile.
  constexpr size_t most_visits = 300'000;
  std::optional<uint32_t> first;
  std::priority_queue<std::pair<uint64_t, uint32_t>> frontier;
  frontier.emplace(0, FunctionTree::root);
  for (size_t visits = 0; !frontier.empty() && most > 0 && visits < most_visits; ++visits) {
    const uint32_t node = frontier.top().second;
    frontier.pop();
    if (node == FunctionTree::root || !wanted[tree[node].function.index]) {
      for (const uint32_t child : tree.children(node)) frontier.emplace(tree[child].cost, child);
      continue;
    }
    first = first.value_or(node);
    --most;
    for (uint32_t above = node; above != FunctionTree::root;) {
      above = tree[above].parent;
      open.insert(above);
    }
  }
  return first;
}

const Breakdown& Analyses::costs_by(Grouping by) {
  if (!costs_.contains(by)) costs_.emplace(by, break_down(profile_, by));
  return costs_.at(by);
}

const std::vector<Finding>& Analyses::findings(size_t event) {
  if (!findings_.contains(event))
    findings_.emplace(event, Findings(profile_, options_.ownership).in(event));
  return findings_.at(event);
}

const CallGraph& Analyses::graph() { return graph_ ? *graph_ : graph_.emplace(profile_); }

const DataSelection& Analyses::data() {
  return data_.try_emplace(options_.main_event(), profile_, options_).first->second;
}

FoldedTree& Analyses::tree(size_t event, TreeDirection direction) {
  const std::pair key(event, direction);
  if (const auto known = trees_.find(key); known != trees_.end()) return known->second;
  const std::vector<bool> skipped = options_.show_startup
                                        ? std::vector<bool>()
                                        : startup_frames(profile_, FunctionCosts(profile_));
  FoldedTree folded{FunctionTree(profile_, event, direction, skipped), {FunctionTree::root}};
  if (direction == TreeDirection::top_down) open_costly_nodes(folded);
  return trees_.emplace(key, std::move(folded)).first->second;
}

const SourceLines& Analyses::source(FileId file) {
  return sources_.try_emplace(file, profile_.files[file], options_.source_folders).first->second;
}

std::vector<ListedInstruction> Analyses::instructions(FunctionId function) {
  if (!disassembler_) disassembler_.emplace(profile_, options_.att_syntax);
  return disassembler_->list(function);
}

}  // namespace tally::browse
