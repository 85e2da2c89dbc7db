#pragma once

#include <span>

#include "collect/meter/measurements.h"
#include "collect/probe/patch_server.h"
#include "profile/profile_builder.h"
#include "symbols/naming.h"

namespace tally {

// Adds the probed functions with their costs, calls and durations, and to the first run the notes
// that go with them. `threads` has an id for each measured thread.
Naming add_probed_calls(ProfileBuilder& builder, const Measurements& measurements,
                        std::span<const ThreadId> threads, const PatchServer& server,
                        const MeterMemory& memory);

}  // namespace tally
