#pragma once

#include "profile/profile.h"
#include "symbols/elf_file.h"

namespace tally {

// A profile without costs that has a symbolized location for each row of the binary's line tables,
// whether it ran or not.
Profile all_line_rows(const ElfFile& binary);

}  // namespace tally
