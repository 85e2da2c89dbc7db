#pragma once

#include "x86/assembler.h"
#include "x86/instruction.h"

namespace tally::x86 {

// The address that a rip-relative operand stands for.
uint64_t operand_address(const PlacedInstruction& instruction);

// Copies an instruction that has no relative branch target so that it does the same at the
// assembler's position, in any encoding. Returns false, having written nothing, if its rip-relative
// operand is out of reach from there; `relocate_through` then serves.
bool relocate(Assembler& a, const PlacedInstruction& instruction);

// A register that the instruction does not use, that is not one of `taken`, and that can be the
// base of its memory operand.
Reg free_base_register(const Instruction& instruction, RegisterSet taken = 0);

// Copies an instruction with [base] in place of its ModRM memory operand and with no GS prefix.
// `base` is from free_base_register.
void relocate_through(Assembler& a, const PlacedInstruction& instruction, Reg base);

}  // namespace tally::x86
