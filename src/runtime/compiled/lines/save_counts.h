#pragma once

#include "runtime/compiled/common/this_module.h"
#include "runtime/compiled/lines/count_image.h"
#include "runtime/compiled/lines/profopts.h"

namespace tally::compiled {

// Writes or merges the file that the options name or, failing that, a new one in TMPDIR.
void save_counts(CountImage& image, const ThisModule& module, const Profopts& options);

}  // namespace tally::compiled
