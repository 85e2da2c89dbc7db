#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "profile/run.h"

namespace tally {

// For each event, what its value means beside the others, such as "1.52 per cycle" or
// "2.10% of branches"; empty where nothing follows.
std::vector<std::string> derived_figures(const std::vector<Event>& events,
                                         std::span<const uint64_t> values);

}  // namespace tally
