#pragma once

// Plans the second tier's traces from what the first tier's edges have counted in the calling
// thread. Needs the EngineLock.

#include "engine/translate/trace_plan.h"

namespace tally::engine {

// False if the code has not run enough, may change, or cannot go on with these calls inlined.
bool plan_hot_trace(TracePlan& plan, uint64_t start, InlinedId inlined, bool is_counting);

}  // namespace tally::engine
