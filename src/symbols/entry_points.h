#pragma once

// What a collector needs to know about a file while the program runs. None of it reads DWARF.
// Addresses are link-time addresses, sorted, and a damaged table only makes a list shorter.

#include <cstdint>
#include <string>
#include <vector>

#include "symbols/elf_file.h"
#include "symbols/plt.h"  // plt_ranges

namespace tally {

// Where functions start, by the symbol tables (the separate debug file's too), .eh_frame and the
// ELF header. Cold parts and PLT stubs are left out.
std::vector<uint64_t> function_entries(const ElfFile& file);

// The entries of which some alias matches some glob, as a FunctionGlob.
std::vector<uint64_t> matching_entries(const ElfFile& file, const std::vector<std::string>& globs);

}  // namespace tally
