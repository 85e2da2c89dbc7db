#include "engine/translate/instruction_emitter.h"

#include "engine/translate/places.h"
#include "x86/relocator.h"

namespace tally::engine {

using namespace x86;

namespace {

bool uses_gs(const PlacedInstruction& instruction) {
  return instruction->segment == Segment::gs && instruction->access_count > 0;
}

void emit_add_gs_base(Assembler& a, Reg address) {
  const Reg temporary = address == rax ? rdx : rax;
  a.mov(place::rax, temporary);
  a.mov(temporary, place::gs_base);
  a.lea(address, at(address, temporary, 0));
  a.mov(temporary, place::rax);
}

void emit_gs_base_access(Assembler& a, const PlacedInstruction& instruction) {
  const Width width = instruction->is_wide ? qword : dword;
  if (instruction->special == Special::read_gs_base) {
    return a.mov(instruction->operand_register, place::gs_base, width);
  }
  a.mov_constant(place::gs_base, 0);
  a.mov(place::gs_base, instruction->operand_register, width);
}

void emit_through_scratch(Assembler& a, const PlacedInstruction& instruction, RegisterSet taken,
                          Step& step) {
  const Reg scratch = step.scratch = free_base_register(*instruction.shape, taken);
  a.mov(place::rcx, scratch);
  emit_offset(a, scratch, instruction, instruction->operand);
  if (uses_gs(instruction)) emit_add_gs_base(a, scratch);
  relocate_through(a, instruction, scratch);
  a.mov(scratch, place::rcx);
}

}  // namespace

void emit_lend_registers(Assembler& a, RegisterSet registers) {
  if ((registers & bit(ticks_register)) != 0) a.mov(place::ticks, ticks_register);
  for (const Reg reg : {scratch_b, scratch_a, ticks_register}) {
    if ((registers & bit(reg)) != 0) a.mov(reg, place::home_of(reg));
  }
}

void emit_reclaim_registers(Assembler& a, RegisterSet registers, RegisterSet changed) {
  for (const Reg reg : {scratch_b, scratch_a, ticks_register}) {
    if ((registers & changed & bit(reg)) != 0) a.mov(place::home_of(reg), reg);
  }
  if ((registers & bit(ticks_register)) != 0) a.mov(ticks_register, place::ticks);
}

void emit_offset(Assembler& a, Reg to, const PlacedInstruction& instruction, const Access& access) {
  const Mem address = instruction.address_of(access);
  const bool is_constant =
      address.base == rip || (address.base == no_register && address.index == no_register);
  if (!is_constant) return a.lea(to, address, instruction->has_32_bit_address ? dword : qword);
  a.mov_constant(to, instruction->has_32_bit_address ? static_cast<uint32_t>(address.displacement)
                                                     : address.displacement);
}

void emit_instruction(Assembler& a, const PlacedInstruction& instruction, RegisterSet taken,
                      Step& step) {
  const Special special = instruction->special;
  if (special == Special::read_gs_base || special == Special::write_gs_base) {
    return emit_gs_base_access(a, instruction);
  }
  if (special == Special::no_op) return;
  if (special == Special::read_cpu_number && settings.is_repeatable) {
    return a.mov_constant(instruction->operand_register, 0);
  }
  if (special == Special::loads_stack_pointer) a.mov(place::stack_before_load, rsp);
  if (uses_gs(instruction) || !relocate(a, instruction)) {
    if (instruction->is_lea && instruction->is_wide) {
      a.mov_constant(instruction->operand_register, operand_address(instruction));
    } else {
      emit_through_scratch(a, instruction, taken, step);
    }
  }
  if (special == Special::loads_stack_pointer) a.mov(place::stack_after_load, rsp);
}

void emit_load_target(Assembler& a, const PlacedInstruction& instruction, RegisterSet taken,
                      Step& step) {
  a.mov(place::rcx, rcx);
  if (const Reg source = instruction->operand_register; source != no_register) {
    return (taken & bit(source)) != 0 ? a.mov(rcx, place::home_of(source)) : a.mov(rcx, source);
  }
  const RegisterSet lent = instruction->registers & taken;
  step.r11_is_programs_inside = (lent & bit(ticks_register)) != 0;
  step.scratch = rcx;
  emit_lend_registers(a, lent);
  Mem address = instruction.address_of(instruction->operand);
  const bool is_far = address.base == rip && !a.reaches(address.displacement);
  if (is_far || instruction->has_32_bit_address || uses_gs(instruction)) {
    emit_offset(a, rcx, instruction, instruction->operand);
    if (uses_gs(instruction)) emit_add_gs_base(a, rcx);
    address = {.base = rcx, .segment = uses_gs(instruction) ? Segment::none : address.segment};
  }
  a.mov(rcx, address);
  emit_reclaim_registers(a, lent, 0);
}

}  // namespace tally::engine
