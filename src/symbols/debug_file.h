#pragma once

#include <optional>
#include <string>
#include <vector>

#include "symbols/elf_file.h"

namespace tally {

// The folders of $TALLY_DEBUG_DIRS, then /usr/lib/debug.
std::vector<std::string> debug_folders();

// These follow links. A folder has its closing slash.
std::string real_path_of(const std::string& path);
std::string real_folder_of(const std::string& path);

// A debug file has the headers of the code, but not its bytes.
bool has_code(const ElfFile& file);
bool has_symbol_table(const ElfFile& file);
bool has_dwarf(const ElfFile& file);

// In the debug folders, or among what has been downloaded.
std::optional<ElfFile> find_by_build_id(const std::string& id);
// Asks debuginfod for a build's debug file, and for the file that it shares with others.
void download_debug_files(const std::string& id, const std::string& name);

// The file that holds what was stripped from `binary`, found by build id or .gnu_debuglink and
// checked against it, or else the symbols that it carries in .gnu_debugdata. Nothing if `binary`
// has its own DWARF.
std::optional<ElfFile> find_debug_file(const ElfFile& binary);

// The file into which dwz moved what `file` shares with others. Throws if it is named but missing.
std::optional<ElfFile> find_supplementary_file(const ElfFile& file);

}  // namespace tally
