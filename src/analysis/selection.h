#pragma once

// Ways to narrow or reshape a profile before it is shown. Each leaves a profile that keeps the
// model's promises and laws, and marks what it had to estimate.

#include <functional>
#include <string>
#include <vector>

#include "analysis/ownership.h"
#include "profile/profile.h"

namespace tally {

// Whether each file's path matches one of the globs, as for matches_path.
std::vector<bool> files_matching(const Profile& profile, const std::vector<std::string>& globs);

// Keeps the costs of the threads for which `keep` is true. Line and branch counts are not kept
// per thread, so they go, unless every thread stays.
void keep_threads(Profile& profile, const std::function<bool(const Thread&)>& keep);

// Keeps the costs spent with a function of `focus` on the stack and none of `ignore`. Both are
// indexed by function id, or empty for no condition. It is exact for events that have stacks.
// Returns, in the same form, the functions whose cost is exact but shared among their lines in
// proportion, because their stacks end in no particular line.
std::vector<bool> keep_stacks(Profile& profile, const std::vector<bool>& focus,
                              const std::vector<bool>& ignore);

// Makes inlined code functions of their own, called from where they were inlined. Returns whether
// that took an estimate of how the cost of some stacks divides.
bool split_inlines(Profile& profile);

// Charges the costs in system libraries and headers to the line of the user's that led to them.
void charge_own_code(Profile& profile, const OwnershipRules& rules);

struct CodeSelection {
  std::vector<bool> focus;  // these two as for keep_stacks
  std::vector<bool> ignore;
  bool splits_inlines = false;
  bool charges_own_code = false;
  OwnershipRules ownership;
  bool shows_lines = false;  // so the events' labels must hold for single lines too
};
// Any of the three above, in the order that has to estimate least.
void select_code(Profile& profile, const CodeSelection& selection);

// Adds a note to be shown with every view.
void add_note(Profile& profile, std::string note);

}  // namespace tally
