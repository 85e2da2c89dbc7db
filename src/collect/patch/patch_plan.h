#pragma once

// How to divert functions of one file to tally's code in the process, wherever the file is loaded.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collect/patch/module_code.h"

namespace tally {

struct PatchedFunction {
  uint64_t entry = 0;
  std::string name;  // empty if nobody needs to hear that it was refused
  bool is_probed = false;
  std::optional<uint32_t> hook;   // a number to pass at its entry
  uint64_t address_of_frame = 0;  // if it is _Unwind_Backtrace: the _Unwind_GetIP that goes with it
  std::vector<Detour> detours;
  std::optional<uint64_t> island;  // if the jump at the entry is a short one

  // If not, only its loads of the return address are patched.
  bool is_diverted_at_entry() const { return is_probed || hook || address_of_frame != 0; }
};

struct RefusedFunction {
  std::string name;
  std::string reason;
};

struct PatchPlan {
  ElfFile file;
  std::vector<PatchedFunction> functions;
  std::vector<RefusedFunction> refused;
};

// Adds each of `chosen`, which are by their entries, to the plan's functions or to those refused.
void plan_patches(PatchPlan& plan, const ElfFile* debug_file,
                  std::map<uint64_t, PatchedFunction> chosen, ReturnAddressLoads loads);

// From the lowest address of its segments to the highest.
AddressRange loaded_range(const ElfFile& file, uint64_t bias);

}  // namespace tally
