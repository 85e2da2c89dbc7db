#pragma once

#include "engine/translate/trace_plan.h"

namespace tally::engine {

// Emits the planned trace at the end of an area, with all its exits unlinked, and adds it to the
// store and, if it counts, to the log. Returns its number. Needs the EngineLock.
//
// Unless it ends in an indirect branch, the last thing emitted is the jump of its last exit, which
// `code_size` leaves out.
uint32_t emit_trace(CodeArea& area, const TracePlan& plan);

}  // namespace tally::engine
