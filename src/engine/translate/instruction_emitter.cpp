#include "engine/translate/instruction_emitter.h"

#include "x86/relocator.h"

namespace tally::engine {

using namespace x86;

namespace {

bool uses_gs(const PlacedInstruction& instruction) {
  return instruction->segment == Segment::gs && instruction->access_count > 0;
}

// Whether translated code can use the memory operand as it stands.
bool is_plain_operand(const Assembler& a, const PlacedInstruction& instruction) {
  const bool is_far = instruction->is_rip_relative && !a.reaches(operand_address(instruction));
  return !is_far && !instruction->has_32_bit_address && !uses_gs(instruction);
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

void emit_lending(Assembler& a, Mode mode, RegisterSet lent, RegisterSet wanted,
                  RegisterSet changed) {
  if (lent == wanted) return;
  for (const Reg reg : {r9, r10, r11}) {
    if (((lent ^ wanted) & bit(reg)) == 0) continue;
    const bool holds_value = reg == ticks_register || !mode.is_simulating();
    const Mem& own_place = reg == ticks_register ? place::ticks : place::top;
    if ((wanted & bit(reg)) != 0) {
      if (holds_value) a.mov(own_place, reg);
      a.mov(reg, place::home_of(reg));
    } else {
      if ((changed & bit(reg)) != 0) a.mov(place::home_of(reg), reg);
      if (holds_value) a.mov(reg, own_place);
    }
  }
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

void emit_load_target(Assembler& a, const PlacedInstruction& instruction, Mode mode,
                      RegisterSet lent, Step& step) {
  const RegisterSet borrowed = instruction->registers & mode.taken() & ~lent;
  a.mov(place::rcx, rcx);
  step.scratch = rcx;
  if (const Reg source = instruction->operand_register; source != no_register) {
    return (borrowed & bit(source)) != 0 ? a.mov(rcx, place::home_of(source)) : a.mov(rcx, source);
  }
  // Thread::ticks stays right for the push that may follow.
  step.borrows_ticks = (borrowed & bit(ticks_register)) != 0;
  emit_lending(a, mode, 0, borrowed);
  Mem address = instruction.address_of(instruction->operand);
  if (!is_plain_operand(a, instruction)) {
    emit_offset(a, rcx, instruction, instruction->operand);
    if (uses_gs(instruction)) emit_add_gs_base(a, rcx);
    address = {.base = rcx, .segment = uses_gs(instruction) ? Segment::none : address.segment};
  }
  a.mov(rcx, address);
  emit_lending(a, mode, borrowed, 0, 0);
}

void emit_target_guard(Assembler& a, const PlacedInstruction& instruction, Mode mode,
                       uint64_t target, const Exit& exit, Step& step) {
  const bool has_operands = (instruction->registers & mode.taken() & ~exit.lent) == 0;
  Mem cell = instruction.address_of(instruction->operand);
  bool checks_upper_half = false;
  if (has_operands && instruction->operand_register != no_register) {
    emit_compare(a, instruction->operand_register, target);
  } else if (has_operands && is_plain_operand(a, instruction) &&
             cell.displacement < (cell.base == rip ? INT64_MAX : INT32_MAX - 4)) {
    checks_upper_half = target > INT32_MAX;
    a.alu_constant(Alu::cmp, cell, static_cast<int32_t>(target), checks_upper_half ? dword : qword);
  } else {
    emit_load_target(a, instruction, mode, exit.lent, step);
    emit_compare(a, rcx, target);
    a.mov(rcx, place::rcx);
  }
  const uint8_t* leave = a.position();
  emit_exit_if(a, Condition::not_equal, exit);
  if (!checks_upper_half) return;
  cell.displacement += 4;
  a.alu_constant(Alu::cmp, cell, static_cast<int32_t>(target >> 32), dword);
  a.raw(0x75, leave - (a.position() + 2));  // jne, to the one that can be linked
}

void emit_compare(Assembler& a, Reg reg, uint64_t value) {
  if (value <= INT32_MAX) return a.alu_constant(Alu::cmp, reg, static_cast<int32_t>(value));
  auto* constant = static_cast<uint64_t*>(store.allocate_data(sizeof value));
  *constant = value;
  a.alu(Alu::cmp, reg, near_code(constant));
}

void emit_push_address(Assembler& a, uint64_t address) {
  a.push_constant(static_cast<int32_t>(address));
  if (address > INT32_MAX) a.mov_constant(at(rsp, 4), static_cast<int32_t>(address >> 32), dword);
}

}  // namespace tally::engine
