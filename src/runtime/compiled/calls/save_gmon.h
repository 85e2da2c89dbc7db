#pragma once

#include "runtime/compiled/calls/sampler.h"
#include "runtime/compiled/common/this_module.h"
#include "runtime/compiled/common/thread_blocks.h"

namespace tally::compiled {

// Writes the module's gmon.out. Each block of `arc_tables` is an ArcTable.
void save_gmon(const ThisModule& module, const TimeHistogram& histogram,
               const ThreadBlocks& arc_tables);

}  // namespace tally::compiled
