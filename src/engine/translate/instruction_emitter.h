#pragma once

// Copies the program's instructions, working around the registers and the segment that the engine
// has taken. None of this changes the flags.

#include "engine/translate/code_store.h"
#include "x86/instruction.h"

namespace tally::engine {

// Moves the program's values of taken registers in from their homes, and back.
void emit_lend_registers(x86::Assembler& a, x86::RegisterSet registers);
void emit_reclaim_registers(x86::Assembler& a, x86::RegisterSet registers,
                            x86::RegisterSet changed);

// Any instruction whose flow is `next` or `trap`. The registers that it uses must be the program's.
void emit_instruction(x86::Assembler& a, const x86::PlacedInstruction& instruction,
                      x86::RegisterSet taken, Step& step);

// The address of an access, leaving out its segment's base.
void emit_offset(x86::Assembler& a, x86::Reg to, const x86::PlacedInstruction& instruction,
                 const x86::Access& access);

// Spills rcx, and loads it with the target of an indirect branch.
void emit_load_target(x86::Assembler& a, const x86::PlacedInstruction& instruction,
                      x86::RegisterSet taken, Step& step);

}  // namespace tally::engine
