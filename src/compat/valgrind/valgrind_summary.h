#pragma once

#include <map>
#include <string>
#include <vector>

#include "recording/session.h"

namespace tally {

// By event name.
using EventTotals = std::map<std::string, uint64_t>;

// The names of the simulated events, in the order in which each tool writes them.
std::vector<std::string> valgrind_events(const recording::EngineSettings& settings,
                                         bool is_cachegrind);

// The lines that the tool prints when a process ends, without their "==PID== ".
std::vector<std::string> valgrind_summary(const EventTotals& totals,
                                          const recording::EngineSettings& settings,
                                          bool is_cachegrind);

}  // namespace tally
