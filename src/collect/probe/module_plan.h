#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collect/probe/detours.h"
#include "recording/meter/patches.h"

namespace tally {

// Globs. A function is chosen if one of its names matches `functions` and none matches `excluded`.
struct ProbeSelection {
  std::vector<std::string> functions;
  std::vector<std::string> excluded;
  std::vector<std::string> modules;  // by path or file name; none means all
};

struct PatchedFunction {
  uint64_t entry = 0;
  std::string name;
  bool is_probed = false;
  std::optional<meter::Hook> hook;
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

// What to patch in one file, wherever it is loaded.
struct ModulePlan {
  ElfFile file;
  std::vector<PatchedFunction> functions;
  std::vector<RefusedFunction> refused;
  std::vector<bool> pattern_matches;  // for each of the selection's `functions`
  bool follows_loader = false;        // it has the hook that tells of libraries loaded later
};

ModulePlan plan_module(ElfFile file, const ProbeSelection& selection);

}  // namespace tally
