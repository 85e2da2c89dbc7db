#pragma once

#include <cstdint>
#include <string_view>

#include "profile/profile.h"

namespace tally {

// Names the locations of a module of generated code that have no function yet, from lines of
// "START SIZE NAME" with hexadecimal numbers. Where code was replaced, the later line wins. Other
// lines are passed over, since the program may have died while writing one.
void name_generated_code(Profile& profile, ModuleId module, std::string_view perf_map);

// The same from /tmp/perf-PID.map, if the process has written one since `start_time` (in seconds
// since the epoch). An older file is that of another process with the same number.
void name_from_perf_map(Profile& profile, ModuleId module, uint32_t pid, int64_t start_time);

}  // namespace tally
