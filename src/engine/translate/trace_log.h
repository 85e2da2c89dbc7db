#pragma once

// Tells tally what has been translated. Needs the EngineLock.

#include "engine/translate/instrument.h"

namespace tally::engine {

uint32_t next_trace_record();
void keep_record_numbers(Archive& archive);
// Puts the numbers of the blocks' records in `blocks`.
void log_trace(const TracePlan& plan, std::span<TraceBlock> blocks, const MissSlots& misses);

// `way` is how the path leaves the trace; `narrow_step` is as in PathRecord.
void log_path(Slot counter, const recording::Path& path, const Way& way, bool is_indirect,
              uint32_t narrow_step = 0);

// The arc that a way takes, or 0; see recording::without_call.
Slot called_arc(const Way& way);

}  // namespace tally::engine
