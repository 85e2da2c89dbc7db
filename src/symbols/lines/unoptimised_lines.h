#pragma once

#include <set>
#include <span>

#include "symbols/lines/module_run.h"

namespace tally {

bool seems_unoptimised(const dwarf::UnitCode& unit, std::span<const SpanRows> spans,
                       ModuleRun& run);

// Adds the counts of one unit to `profile.line_counts`, by the rule of -ql. Files whose text was
// needed and not found go to `missing_sources`.
void count_unoptimised_lines(const dwarf::UnitCode& unit, std::span<const SpanRows> spans,
                             ModuleRun& run, Profile& profile, std::set<FileId>& missing_sources);

}  // namespace tally
