#pragma once

#include <optional>

#include "symbols/elf_file.h"

namespace tally {

// The version of an IFUNC symbol that the loader chooses on this machine. It is known only for the
// libraries that tally itself has loaded, such as libc and libm, since finding out runs their code.
std::optional<uint64_t> chosen_version(const ElfFile& file, const ElfSymbol& symbol);

}  // namespace tally
