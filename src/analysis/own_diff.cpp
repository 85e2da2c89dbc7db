#include "analysis/own_diff.h"

#include <set>

#include "analysis/selection.h"

namespace tally {
namespace {

Profile with_own_code_charged(Profile profile, const OwnershipRules& rules) {
  charge_own_code(profile, rules);
  return profile;
}

auto own_line_test(const Diff& diff, const OwnershipRules& rules) {
  return [before = Ownership(diff.before, rules),
          after = Ownership(diff.after, rules)](const Diff::Line& line) {
    return before.is_own(line.file.before) || after.is_own(line.file.after);
  };
}

}  // namespace

OwnDiff::OwnDiff(const Diff& whole, const OwnershipRules& rules)
    : before(with_own_code_charged(whole.before, rules)),
      after(with_own_code_charged(whole.after, rules)),
      diff(before, after, whole.event().name) {
  // The whole diff may be focused on some functions. Charging keeps their ids.
  Both<std::set<FunctionId>> listed;
  for (const Diff::FunctionPair function : whole.functions) {
    if (function.before) listed.before.insert(function.before);
    if (function.after) listed.after.insert(function.after);
  }
  const auto is_own = own_line_test(diff, rules);
  std::erase_if(diff.lines, [&](const Diff::Line& line) {
    const Diff::FunctionPair function = diff.functions[line.function];
    return !is_own(line) ||
           !(listed.before.contains(function.before) || listed.after.contains(function.after));
  });
}

std::unique_ptr<OwnDiff> diff_of_calling_lines(const Diff& diff, const OwnershipRules& rules) {
  constexpr size_t top_lines = 3;
  if (diff.lines.empty()) return nullptr;
  const auto is_own = own_line_test(diff, rules);
  for (size_t rank = 0; rank < std::min(top_lines, diff.lines.size()); ++rank) {
    const bool matters = magnitude(diff.lines[rank].cost) >= magnitude(diff.lines[0].cost) / 2;
    if (matters && is_own(diff.lines[rank])) return nullptr;
  }
  auto own = std::make_unique<OwnDiff>(diff, rules);
  return own->diff.lines.empty() ? nullptr : std::move(own);
}

}  // namespace tally
