#pragma once

// What stat and probe share.

#include <string>
#include <vector>

#include "cli/recording.h"
#include "collect/perf/event_choice.h"

namespace tally {

// Makes the warnings notes of the profile's run. With -q, which hides notes, they are printed.
void add_warnings(Profile& profile, const std::vector<std::string>& warnings,
                  const Recording& recording);

// Notes it if the kernel's share of the events is not counted.
void note_counting_mode(Profile& profile, const EventChoice& events);

}  // namespace tally
