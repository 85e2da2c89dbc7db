#pragma once

#include <functional>
#include <span>

#include "profile/profile_builder.h"
#include "symbols/elf_file.h"

namespace tally {

struct ModuleJob {
  ModuleId module;
  const ElfFile* binary = nullptr;  // none if it is not at hand
  std::span<const LocationId> locations;
  bool include_unexecuted_units = false;
  std::function<void(const std::string&)> warn;
  uint64_t library_debug_budget = UINT64_MAX;
};

// Symbolizes the job's locations, and counts the module's lines.
void symbolize_module(ProfileBuilder& builder, const ModuleJob& job);

}  // namespace tally
