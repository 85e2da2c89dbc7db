#pragma once

#include <map>
#include <vector>

#include "collect/sample/locks/futex_table.h"
#include "symbols/elf_file.h"

namespace tally {

// Once the profile's code has names: puts the locks in place of the futexes that are part of them,
// and forgets the other futexes.
void name_locks(Profile& profile, const std::vector<Futex>& futexes,
                const std::map<ModuleId, ElfFile>& held_files);

}  // namespace tally
