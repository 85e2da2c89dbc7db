#pragma once

// What a collector needs to know about a file while the program runs. None of it reads DWARF.
// Addresses are link-time addresses, sorted, and a damaged table only makes a list shorter.

#include <cstdint>
#include <string>
#include <vector>

#include "symbols/elf_file.h"
#include "symbols/plt.h"  // plt_ranges

namespace tally {

struct FunctionPart {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t entry = 0;      // of its function
  bool is_called = false;  // it starts at that entry, and is no PLT stub or other fragment
};

// The disjoint stretches of code by which the file's addresses will be named. See FunctionMap.
std::vector<FunctionPart> function_parts(const ElfFile& file);

// The starts of the parts that are called, and the file's own entry.
std::vector<uint64_t> function_entries(const ElfFile& file);

// The entries of which some alias matches some glob, as a FunctionGlob.
std::vector<uint64_t> matching_entries(const ElfFile& file, const std::vector<std::string>& globs);

}  // namespace tally
