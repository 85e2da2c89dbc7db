#pragma once

#include <vector>

#include "collect/patch/patch_plan.h"
#include "recording/meter/patches.h"

namespace tally {

// A module and its trampolines in one process.
struct Placement {
  uint64_t bias = 0;
  uint64_t code_address = 0;
  meter::Routines routines{};
  uint32_t first_probe = 0;  // the number of the plan's first function; the others follow
};

struct Trampolines {
  std::vector<uint8_t> code;
  std::vector<meter::Patch> patches;  // sorted by address
};

// The code must be within 2 GiB of all of the module.
Trampolines emit_trampolines(const PatchPlan& plan, const Placement& placement);

}  // namespace tally
