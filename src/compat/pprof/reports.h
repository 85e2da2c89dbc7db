#pragma once

// pprof's text layouts. The profile is a StackSum's that allows negative costs.

#include <cstdint>
#include <string>

#include "compat/pprof/pattern.h"
#include "profile/profile.h"

namespace tally {

// Six columns: self cost, its share, the shares so far, cumulative cost, its share, and the name.
std::string pprof_table(const Profile& sum, int64_t whole_total, bool sort_by_cumulative);

// These throw if no function with a cost matches.
std::string pprof_source_listing(const Profile& sum, const FunctionPattern& routines);
std::string pprof_disassembly(const Profile& sum, const FunctionPattern& routines);

}  // namespace tally
