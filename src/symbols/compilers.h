#pragma once

#include <cstdint>

#include "symbols/elf_file.h"

namespace tally {

// The major versions of the compilers that left their mark in a file; 0 for one that did not.
// What clang links also has the mark of the GCC that built the start-up files.
struct Compilers {
  uint64_t gcc = 0;
  uint64_t clang = 0;
};
Compilers compilers_of(const ElfFile& file);

}  // namespace tally
