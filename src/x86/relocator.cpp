#include "x86/relocator.h"

#include <algorithm>
#include <initializer_list>
#include <iterator>

namespace tally::x86 {
namespace {

constexpr uint8_t modrm_reg_field = 0x38;

// Copies the immediate, or whatever else follows the memory operand.
void copy_tail(Assembler& a, const PlacedInstruction& instruction) {
  const size_t modrm = instruction->modrm_offset;
  const bool has_sib = (instruction.bytes[modrm] & 7) == 4;
  const size_t tail = modrm + (has_sib ? 2 : 1) + instruction->displacement_size;
  a.copy(instruction.bytes + tail, instruction->length - tail);
}

bool is_legacy_prefix(uint8_t byte) {
  constexpr uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3};
  return std::ranges::find(prefixes, byte) != std::end(prefixes);
}

}  // namespace

uint64_t operand_address(const PlacedInstruction& instruction) {
  const uint64_t address = instruction.end() + instruction.displacement();
  return instruction->has_32_bit_address ? static_cast<uint32_t>(address) : address;
}

bool relocate(Assembler& a, const PlacedInstruction& instruction) {
  if (!instruction->is_rip_relative) {
    a.copy(instruction.bytes, instruction->length);
    return true;
  }
  const uint64_t address = operand_address(instruction);
  const uint8_t modrm = instruction.bytes[instruction->modrm_offset];
  if (a.reaches(address)) {
    const auto end = reinterpret_cast<uint64_t>(a.position()) + instruction->length;
    a.copy(instruction.bytes, instruction->displacement_offset);
    a.put(static_cast<uint32_t>(address - end));
  } else if (address <= INT32_MAX && !instruction->extends_index &&
             instruction->length < longest_instruction) {
    a.copy(instruction.bytes, instruction->modrm_offset);
    a.raw((modrm & modrm_reg_field) | 4, 0x25);  // a SIB byte with no base and no index
    a.put(static_cast<uint32_t>(address));
  } else {
    return false;
  }
  copy_tail(a, instruction);
  return true;
}

Reg free_base_register(const Instruction& instruction, RegisterSet taken) {
  // Keeping to the half that the prefix already selects leaves the prefix as it is.
  for (const Reg reg : {rsi, rdi, rbx, rdx, rcx, rax, r8, r14, r15, r9, r10, r11}) {
    const bool is_free = ((instruction.registers | taken) & bit(reg)) == 0;
    if (is_free && (reg >= r8) == instruction.extends_base) return reg;
  }
  return no_register;
}

void relocate_through(Assembler& a, const PlacedInstruction& instruction, Reg base) {
  size_t offset = 0;
  for (; is_legacy_prefix(instruction.bytes[offset]); ++offset) {
    const uint8_t prefix = instruction.bytes[offset];
    const bool shapes_address = prefix == static_cast<uint8_t>(Segment::gs) || prefix == 0x67;
    if (!shapes_address) a.raw(prefix);
  }
  a.copy(instruction.bytes + offset, instruction->modrm_offset - offset);
  a.raw((instruction.bytes[instruction->modrm_offset] & modrm_reg_field) | (base & 7));
  copy_tail(a, instruction);
}

}  // namespace tally::x86
