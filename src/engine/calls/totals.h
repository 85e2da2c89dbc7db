#pragma once

// Charges a stretch of a thread's run to a row of values; see recording::totals_origin.

#include "engine/thread.h"

namespace tally::engine {

inline void open_costs(Thread& thread, uint64_t* values) {
  for (size_t event = 0; event < settings.event_count(); ++event)
    values[event] -= thread.total(event);
}

inline void close_costs(Thread& thread, uint64_t* values) {
  for (size_t event = 0; event < settings.event_count(); ++event)
    values[event] += thread.total(event);
}

}  // namespace tally::engine
