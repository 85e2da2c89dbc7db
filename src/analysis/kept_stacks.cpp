#include "analysis/kept_stacks.h"

namespace tally {
namespace {

std::vector<bool> stacks_through(const Profile& profile, const std::vector<bool>& functions,
                                 InlinedFrames inlined) {
  std::vector<bool> positions;
  for (const Position& position : profile.positions) {
    positions.push_back(inlined == InlinedFrames::count &&
                        (functions[position.function.index] ||
                         (position.inlined_at && positions[position.inlined_at.index])));
  }
  std::vector<bool> stacks;
  for (const StackNode& node : profile.stacks) {
    const Location& location = profile.locations[node.location];
    stacks.push_back((node.caller && stacks[node.caller.index]) ||
                     functions[location.function.index] ||
                     (location.position && positions[location.position.index]));
  }
  return stacks;
}

}  // namespace

std::vector<bool> kept_stacks(const Profile& profile, const std::vector<bool>& focus,
                              const std::vector<bool>& ignore, InlinedFrames inlined) {
  std::vector<bool> kept = stacks_through(profile, focus, inlined);
  const std::vector<bool> ignored = stacks_through(profile, ignore, inlined);
  for (size_t stack = 0; stack < kept.size(); ++stack) kept[stack] = kept[stack] && !ignored[stack];
  return kept;
}

}  // namespace tally
