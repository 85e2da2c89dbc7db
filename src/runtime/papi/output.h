#pragma once

#include <vector>

#include "runtime/papi/thread_log.h"

namespace tally::papi {

// Writes papi_hl_output/rank_N.json as PAPI 7 does. Trouble is a warning on stderr.
void write_output(const Settings& settings, const std::vector<const ThreadLog*>& threads);

}  // namespace tally::papi
