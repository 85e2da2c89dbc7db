#pragma once

#include <optional>
#include <span>

#include "profile/code.h"
#include "symbols/elf_file.h"

namespace tally {

// The files that a module's names come from.
struct ModuleFiles {
  ElfFile binary;  // a debug file stands in for one that is gone
  std::optional<ElfFile> debug_file;

  const ElfFile* debug_file_or_null() const { return debug_file ? &*debug_file : nullptr; }
  const ElfFile& fullest() const { return debug_file ? *debug_file : binary; }
};

// Whether `file` is the module's build, or its debug file. Without a build id it goes by the code
// that the profile holds, by that of the file at the module's path, or else by name.
bool can_stand_for(const ElfFile& file, const Module& module);

// Chooses among the `offered` files, the one at the module's path, the one that was `held` open
// since it ran (may be null) and the debug folders. Nothing if none is the module's build.
std::optional<ModuleFiles> find_module_files(const Module& module, std::span<const ElfFile> offered,
                                             const ElfFile* held);

// Why there were none, as "PATH: cause". Empty for code that never was in a file.
std::string explain_missing_files(const Module& module);

// Whether the debug file is that of a library in /usr/lib/debug.
bool is_system_library(const ModuleFiles& files);

}  // namespace tally
