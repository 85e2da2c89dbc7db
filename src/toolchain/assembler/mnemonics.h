#pragma once

#include <string_view>

#include "toolchain/assembler/assembly_unit.h"
#include "toolchain/assembler/directives.h"

namespace tally {

struct Mnemonic {
  Step::Flow flow = Step::Flow::next;
  // "Untouched" is the safe answer for an instruction that writes the flags.
  InstructionText::Flags flags = InstructionText::Flags::untouched;
  bool is_frame_setup = false;
  std::string_view target;  // of a direct jump or call
  Step::Kind kind = Step::Kind::other;
};

// Takes AT&T or Intel syntax.
Mnemonic classify(Statement instruction);

}  // namespace tally
