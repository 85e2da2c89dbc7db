#pragma once

// Copies the program's instructions, working around the registers and the segment that the engine
// has taken. None of this changes the flags.

#include "engine/translate/code_store.h"
#include "engine/translate/places.h"
#include "x86/instruction.h"

namespace tally::engine {

// Lends the program the taken registers of `wanted`, and takes back the others of `lent`, of which
// it may have written those of `changed`.
void emit_lending(x86::Assembler& a, Mode mode, x86::RegisterSet lent, x86::RegisterSet wanted,
                  x86::RegisterSet changed = UINT16_MAX);

// Any instruction whose flow is `next` or `trap`. The registers that it uses must be the program's.
void emit_instruction(x86::Assembler& a, const x86::PlacedInstruction& instruction,
                      x86::RegisterSet taken, Step& step);

// The address of an access, leaving out its segment's base.
void emit_offset(x86::Assembler& a, x86::Reg to, const x86::PlacedInstruction& instruction,
                 const x86::Access& access);

// Spills rcx, and loads it with the target of an indirect branch.
void emit_load_target(x86::Assembler& a, const x86::PlacedInstruction& instruction, Mode mode,
                      x86::RegisterSet lent, Step& step);
// Takes `exit` unless an indirect branch is about to go to `target`. This one changes the flags.
void emit_target_guard(x86::Assembler& a, const x86::PlacedInstruction& instruction, Mode mode,
                       uint64_t target, const Exit& exit, Step& step);
// Of a register with any address.
void emit_compare(x86::Assembler& a, x86::Reg reg, uint64_t value);

// What a call does to the program's stack.
void emit_push_address(x86::Assembler& a, uint64_t address);

}  // namespace tally::engine
