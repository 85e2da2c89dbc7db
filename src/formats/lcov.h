#pragma once

#include <string>

#include "formats/formats.h"

namespace tally {

// lcov's tracefile, for genhtml and coverage services: functions, branches and lines, with those
// that never ran. Throws if the profile has no line counts.
std::string write_lcov(const Profile& profile, const ExportOptions& options);

}  // namespace tally
