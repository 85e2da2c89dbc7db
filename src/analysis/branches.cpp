#include "analysis/branches.h"

#include <algorithm>
#include <tuple>

#include "analysis/lookup.h"

namespace tally {
namespace {

// The address, discriminator and line. Without addresses, the discriminator numbers the blocks.
using Place = std::tuple<uint64_t, uint32_t, uint32_t>;

Place place_in_function(const Profile& profile, LocationId location) {
  const Position position = position_at(profile, location);
  return {profile.locations[location].address, position.discriminator, position.line};
}

void settle_targets(const Profile& profile, Branch& branch) {
  std::vector<Branch::Target>& targets = branch.targets;
  if (targets.size() > 1) {
    std::ranges::sort(targets, {}, &Branch::Target::location);
    std::vector<Branch::Target> distinct;
    for (const Branch::Target& target : targets) {
      if (distinct.empty() || distinct.back().location != target.location)
        distinct.push_back({target.location});
      distinct.back().count += target.count;
    }
    std::ranges::stable_sort(distinct, std::greater<>(), &Branch::Target::count);
    targets = std::move(distinct);
  }
  if (!branch.is_conditional || targets.empty()) return;
  const LocationId to = targets[0].location;
  branch.goes_back = function_at(profile, to) == function_at(profile, branch.from) &&
                     place_in_function(profile, to) <= place_in_function(profile, branch.from);
}

}  // namespace

std::vector<Branch> branches_of(const Profile& profile) {
  std::vector<LocationId> sources;
  std::vector<bool> seen(profile.locations.size());
  for (const BranchEdge& edge : profile.branches) {
    if (!seen[edge.from.index]) sources.push_back(edge.from);
    seen[edge.from.index] = true;
  }
  std::vector<std::tuple<FunctionId, Place, LocationId>> order;
  order.reserve(sources.size());
  for (const LocationId from : sources)
    order.emplace_back(function_at(profile, from), place_in_function(profile, from), from);
  std::ranges::sort(order);

  std::vector<Branch> branches;
  branches.reserve(order.size());
  std::vector<uint32_t> branch_at(profile.locations.size());
  for (const auto& [function, place, from] : order) {
    branch_at[from.index] = branches.size();
    branches.push_back({from});
  }
  for (const BranchEdge& edge : profile.branches) {
    Branch& branch = branches[branch_at[edge.from.index]];
    branch.is_conditional |= edge.kind != BranchKind::jump;
    (edge.kind == BranchKind::not_taken ? branch.not_taken : branch.taken) += edge.count;
    if (edge.kind != BranchKind::not_taken) branch.targets.push_back({edge.to, edge.count});
  }
  for (Branch& branch : branches) settle_targets(profile, branch);
  std::erase_if(branches,
                [](const Branch& row) { return !row.is_conditional && row.targets.size() < 2; });
  return branches;
}

}  // namespace tally
