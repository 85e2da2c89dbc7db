#pragma once

#include <string>
#include <vector>

#include "collect/patch/patch_plan.h"

namespace tally {

// Globs. A function is chosen if one of its names matches `functions` and none matches `excluded`.
struct ProbeSelection {
  std::vector<std::string> functions;
  std::vector<std::string> excluded;
  std::vector<std::string> modules;  // by path or file name; none means all
};

struct ModulePlan : PatchPlan {
  std::vector<bool> pattern_matches;  // for each of the selection's `functions`
  bool follows_loader = false;        // it has the hook that tells of libraries loaded later
};

ModulePlan plan_module(ElfFile file, const ProbeSelection& selection);

}  // namespace tally
