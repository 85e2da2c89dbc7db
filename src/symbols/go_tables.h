#pragma once

// The table of functions and lines that Go's runtime needs for its tracebacks ("pclntab"), and that
// stripping therefore leaves. Go 1.18 and later are read.

#include <memory>
#include <vector>

#include "symbols/dwarf/unit_code.h"

namespace tally {

// Empty for any other program. Damage throws Error.
std::vector<ElfSymbol> go_functions(const ElfFile& binary);

// A unit for each package; null for any other program. The binary must outlive the result.
std::unique_ptr<dwarf::Units> open_go_lines(const ElfFile& binary);

}  // namespace tally
