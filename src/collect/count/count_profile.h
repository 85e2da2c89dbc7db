#pragma once

#include "collect/count/count.h"
#include "collect/count/counted_modules.h"
#include "collect/count/ledger.h"
#include "collect/count/shared_names.h"

namespace tally {

// A profile of these accounts, whose Run has the settings and these notes, and how to name it.
Collected make_count_profile(std::vector<Account> accounts, const CountOptions& options,
                             const CountedModules& modules, const SharedNames& names,
                             std::vector<std::string> notes);

}  // namespace tally
