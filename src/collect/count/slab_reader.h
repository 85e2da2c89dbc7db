#pragma once

#include "collect/count/process_log.h"
#include "collect/count/shared_names.h"

namespace tally {

// Turns a thread's counters into its costs so far, closing the calls that are still open. The
// thread may be running or dead.
ThreadCosts read_thread_costs(const SharedSession& session, uint32_t extent, ProcessLog& log,
                              SharedNames& names);

}  // namespace tally
