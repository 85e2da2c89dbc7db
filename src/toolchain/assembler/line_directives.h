#pragma once

#include "toolchain/assembler/assembly_unit.h"

namespace tally {

// An amalgamated or generated source may name, with #line, files that were never shipped. Their
// lines go back to the text that was compiled, which can be listed.
void undo_dangling_line_directives(AssemblyUnit& unit);

}  // namespace tally
