#pragma once

#include <memory>

#include "base/warnings.h"
#include "symbols/dwarf/unit_code.h"

namespace tally::dwarf {

// The DWARF in `file`, as DebugInfo reads it. If it is compressed, the units that are read are kept
// in the cache, since even one of them takes unpacking all that precede it.
std::unique_ptr<Units> open_dwarf(const ElfFile& file, const std::string& binary_path,
                                  const WarningHandler& complain);

}  // namespace tally::dwarf
