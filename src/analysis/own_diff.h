#pragma once

#include <memory>

#include "analysis/diff.h"
#include "analysis/ownership.h"

namespace tally {

// A diff of the same profiles with their libraries' work charged to the user's calling lines.
// `diff.lines` has only the user's.
struct OwnDiff {
  OwnDiff(const Diff& whole, const OwnershipRules& rules);

  const Profile before;
  const Profile after;
  Diff diff;
};

// Null unless the lines that changed most are all other people's, and some of the user's led there.
std::unique_ptr<OwnDiff> diff_of_calling_lines(const Diff& diff, const OwnershipRules& rules);

}  // namespace tally
