#pragma once

#include "engine/translate/trace_plan.h"

namespace tally::engine {

// Emits the planned trace at the end of the hot code, with all its exits unlinked, and adds it to
// the store and, if it counts, to the log. Needs the EngineLock.
Trace& emit_trace(const TracePlan& plan, bool is_counting);

}  // namespace tally::engine
