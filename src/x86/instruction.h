#pragma once

#include <cstddef>
#include <cstdint>

#include "x86/operands.h"

namespace tally::x86 {

constexpr size_t longest_instruction = 15;

// Where control goes after an instruction.
enum class Flow : uint8_t {
  next,
  jump,
  branch,          // jcc
  counted_branch,  // loop and jrcxz, which reach only 127 bytes
  call,
  indirect_jump,
  indirect_call,
  ret,
  syscall,
  trap,         // raises a signal: int3, ud2, hlt
  transaction,  // xbegin
  far,          // changes the code segment
};

// Instructions that a translator cannot simply copy, or whose accesses their operands do not give.
enum class Special : uint8_t {
  none,
  no_op,
  cpuid,
  xgetbv,
  read_cpu_number,
  read_gs_base,
  write_gs_base,
  repeated_string,
  vector_indexed,  // a gather or scatter
  masked_access,   // a mask chooses which elements of a vector in memory it touches
  loads_stack_pointer,
};

// A read or write of data. A read-modify-write is one read.
struct Access {
  Reg base = no_register;
  Reg index = no_register;  // a vector's number if the instruction is vector_indexed
  uint8_t scale_log2 = 0;
  bool has_segment : 1 = false;       // the instruction's segment applies
  bool has_displacement : 1 = false;  // the instruction's displacement applies
  bool is_write : 1 = false;
  bool modifies : 1 = false;  // a write, or a read-modify-write
  int8_t offset = 0;          // from the stack pointer before a push
  uint16_t size = 0;
};

// What an instruction's encoding says, leaving out the values of its displacement and immediate,
// so that one description serves all instructions with the same first `shape_length` bytes.
struct Instruction {
  uint8_t length = 0;
  uint8_t shape_length = 0;
  Flow flow = Flow::next;
  Special special = Special::none;

  RegisterSet registers = 0;  // read or written, in whole or in part
  RegisterSet written_registers = 0;
  uint16_t flags_read = 0;
  uint16_t flags_overwritten = 0;  // for certain, whatever the operands

  uint8_t opcode = 0;
  uint8_t modrm_offset = 0;
  uint8_t displacement_offset = 0;
  uint8_t displacement_size = 0;
  uint8_t displacement_scale = 1;  // EVEX compresses 8-bit displacements
  uint8_t immediate_size = 0;      // of a branch's distance or a return's pop count
  Segment segment = Segment::none;
  Reg operand_register = no_register;  // the first operand, if it is a general register

  bool is_rip_relative : 1 = false;
  bool has_32_bit_address : 1 = false;
  bool extends_base : 1 = false;   // REX.B, or its equivalent
  bool extends_index : 1 = false;  // REX.X, or its equivalent
  bool is_wide : 1 = false;        // its operand size is 64 bits
  bool is_lea : 1 = false;
  bool may_fault : 1 = false;

  uint8_t access_count = 0;
  Access operand;  // the ModRM memory operand, accessed or not
  Access accesses[2];

  bool accesses_by_lane() const {
    return special == Special::vector_indexed || special == Special::masked_access;
  }
};

// An instruction at its place in a program.
struct PlacedInstruction {
  const Instruction* shape = nullptr;
  const uint8_t* bytes = nullptr;
  uint64_t address = 0;

  const Instruction* operator->() const { return shape; }
  uint64_t end() const { return address + shape->length; }

  int64_t displacement() const {
    return read_signed(shape->displacement_offset, shape->displacement_size) *
           shape->displacement_scale;
  }
  int64_t immediate() const {
    return read_signed(shape->length - shape->immediate_size, shape->immediate_size);
  }
  uint64_t branch_target() const { return end() + immediate(); }
  Condition condition() const { return static_cast<Condition>(shape->opcode & 15); }

  // The operand that gives the access's address, before the instruction runs.
  Mem address_of(const Access& access) const {
    int64_t offset = access.offset + (access.has_displacement ? displacement() : 0);
    if (access.base == rip) offset += static_cast<int64_t>(end());
    return {access.base, access.index, access.scale_log2,
            access.has_segment ? shape->segment : Segment::none, offset};
  }

private:
  template <typename T>
  int64_t read(size_t offset) const {
    T value;
    __builtin_memcpy(&value, bytes + offset, sizeof value);
    return value;
  }
  int64_t read_signed(size_t offset, size_t size) const {
    if (size == 1) return read<int8_t>(offset);
    if (size == 4) return read<int32_t>(offset);
    if (size == 2) return read<int16_t>(offset);
    return size == 8 ? read<int64_t>(offset) : 0;
  }
};

}  // namespace tally::x86
