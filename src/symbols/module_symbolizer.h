#pragma once

#include <span>

#include "base/warnings.h"
#include "profile/profile_builder.h"
#include "symbols/elf_file.h"

namespace tally {

struct ModuleJob {
  ModuleId module;
  const ElfFile* binary = nullptr;  // none if it is not at hand
  std::span<const LocationId> locations;
  bool include_unexecuted_units = false;
  WarningHandler warn;
  const ElfFile* debug_file = nullptr;
  bool wants_lines = true;
};

// Symbolizes the job's locations, and counts the module's lines.
void symbolize_module(ProfileBuilder& builder, const ModuleJob& job);

}  // namespace tally
