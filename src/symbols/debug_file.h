#pragma once

#include <optional>
#include <string>
#include <vector>

#include "symbols/elf_file.h"

namespace tally {

// The folders of $TALLY_DEBUG_DIRS, then /usr/lib/debug.
std::vector<std::string> debug_folders();

// The file that holds what was stripped from `binary`, found by build id or .gnu_debuglink and
// checked against it. Nothing if `binary` has its own DWARF.
std::optional<ElfFile> find_debug_file(const ElfFile& binary);

// The file into which dwz moved what `file` shares with others. Throws if it is named but missing.
std::optional<ElfFile> find_supplementary_file(const ElfFile& file);

}  // namespace tally
