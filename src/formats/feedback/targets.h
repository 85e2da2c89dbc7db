#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "symbols/elf_file.h"

namespace tally {

// A module that the user will build again.
struct Target {
  ModuleId module;
  std::optional<ElfFile> binary;  // none if the profiled build is gone
};

// The module that `binary` is or, if that is empty, those that are not the system's. Throws if
// the profile is of another binary.
std::vector<Target> feedback_targets(const Profile& profile, const std::string& binary);

bool is_in_targets(const std::vector<Target>& targets, ModuleId module);

}  // namespace tally
