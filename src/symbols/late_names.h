#pragma once

// Naming a profile again, from symbols that were not at hand when it was recorded.

#include <functional>
#include <span>
#include <vector>

#include "profile/profile.h"
#include "symbols/module_files.h"

namespace tally {

// The modules that tally named without lines, and of which the offered files or the debug folders
// now say more. It is quick when there are none.
std::vector<ModuleId> modules_with_late_symbols(const Profile& profile,
                                                std::span<const ElfFile> offered);

// Takes these modules' functions away, calls `name`, and mends what referred to the old ones.
void name_again(Profile& profile, std::span<const ModuleId> modules,
                const std::function<void()>& name);

}  // namespace tally
