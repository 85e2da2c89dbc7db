#pragma once

#include <optional>
#include <string_view>

#include "recording/events/counter_code.h"

namespace tally {

// An event outside the generic ones: rNNNN, PMU/EVENT/, PMU/FIELD=N,.../, a tracepoint, or one
// that libpfm4 or sysfs knows for this processor.
std::optional<CounterCode> find_native_event(std::string_view spelling);

}  // namespace tally
