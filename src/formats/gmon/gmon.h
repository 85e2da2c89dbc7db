#pragma once

#include <string>
#include <string_view>

#include "formats/formats.h"

namespace tally {

// Calls are exact, self time is sampled, and inclusive time is gprof's estimate. Without the
// binary, code is shown by address.
Profile read_gmon(const std::string& path, std::string_view bytes, const LoadOptions& options);

}  // namespace tally
