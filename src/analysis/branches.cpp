#include "analysis/branches.h"

#include <algorithm>
#include <tuple>

#include "analysis/lookup.h"
#include "analysis/numbering.h"

namespace tally {
namespace {

// Without addresses, the discriminator is the number of a block.
auto place_in_function(const Profile& profile, LocationId location) {
  const Position position = position_at(profile, location);
  return std::tuple(profile.locations[location].address, position.discriminator, position.line);
}

}  // namespace

std::vector<Branch> branches_of(const Profile& profile) {
  std::vector<Branch> branches;
  Numbering numbers;
  Numbering edges;
  std::vector<size_t> target_of_edge;
  for (const BranchEdge& edge : profile.branches) {
    const auto [number, is_new] = numbers.number(edge.from.index);
    if (is_new) branches.push_back({edge.from});
    Branch& branch = branches[number];
    branch.is_conditional |= edge.kind != BranchKind::jump;
    if (edge.kind == BranchKind::not_taken) {
      branch.not_taken += edge.count;
      continue;
    }
    const auto [target, is_new_target] = edges.number(pair_key(edge.from.index, edge.to.index));
    if (is_new_target) {
      target_of_edge.push_back(branch.targets.size());
      branch.targets.push_back({edge.to});
    }
    branch.targets[target_of_edge[target]].count += edge.count;
    branch.taken += edge.count;
  }
  std::erase_if(branches,
                [](const Branch& row) { return !row.is_conditional && row.targets.size() < 2; });

  for (Branch& branch : branches) {
    std::ranges::stable_sort(branch.targets, std::greater<>(), &Branch::Target::count);
    if (!branch.is_conditional || branch.targets.empty()) continue;
    const LocationId to = branch.targets[0].location;
    branch.goes_back = function_at(profile, to) == function_at(profile, branch.from) &&
                       place_in_function(profile, to) <= place_in_function(profile, branch.from);
  }
  std::ranges::stable_sort(branches, {}, [&](const Branch& branch) {
    return std::pair(function_at(profile, branch.from), place_in_function(profile, branch.from));
  });
  return branches;
}

}  // namespace tally
