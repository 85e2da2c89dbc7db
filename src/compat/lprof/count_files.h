#pragma once

// lprof's dealings with .cnt files and the programs that wrote them.

#include <string>

#include "compat/lprof/request.h"
#include "profile/profile.h"

namespace tally {

// The profile that -c and -o name. A .cnt file must belong to its program, whose present path
// becomes that of the profile's module.
Profile load_line_counts(const LprofRequest& request);

// -m. The destination is left alone unless all goes well.
void merge_count_files(const LprofRequest& request);

}  // namespace tally
