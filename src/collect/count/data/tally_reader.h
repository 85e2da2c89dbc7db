#pragma once

#include "collect/count/log_index.h"
#include "collect/count/slab_copy.h"

namespace tally {

// Fills in the tables about data. See recording/data_layout.h.
void read_tallies(const SlabCopy& slab, const LogIndex& log, ThreadCosts& costs);

}  // namespace tally
