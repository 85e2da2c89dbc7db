#include "x86/decoder.h"

#include <Zydis/Decoder.h>
#include <Zydis/Register.h>

#include <algorithm>
#include <bit>
#include <span>

namespace tally::x86 {
namespace {

struct Decoding {
  ZydisDecodedInstruction whole;
  ZydisDecodedOperand operand_array[ZYDIS_MAX_OPERAND_COUNT];

  ZyanStatus read(const uint8_t* bytes, size_t available) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZydisDecoderDecodeFull(&decoder, bytes, available, &whole, operand_array);
  }
  std::span<const ZydisDecodedOperand> operands() const {
    return {operand_array, whole.operand_count};
  }
};

Reg general_register(ZydisRegister reg) {
  if (reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP) return rip;
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return no_register;
  return static_cast<Reg>(whole - ZYDIS_REGISTER_RAX);
}

Flow flow_of(const ZydisDecodedInstruction& whole) {
  if (whole.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return Flow::far;
  const bool direct = whole.raw.imm[0].is_relative != 0;
  switch (whole.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
      return direct ? Flow::jump : Flow::indirect_jump;
    case ZYDIS_MNEMONIC_CALL:
      return direct ? Flow::call : Flow::indirect_call;
    case ZYDIS_MNEMONIC_RET:
      return Flow::ret;
    case ZYDIS_MNEMONIC_SYSCALL:
      return Flow::syscall;
    case ZYDIS_MNEMONIC_XBEGIN:
      return Flow::transaction;
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JECXZ:
    case ZYDIS_MNEMONIC_JRCXZ:
      return Flow::counted_branch;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSENTER:
      return Flow::far;
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return Flow::trap;
    default:
      return direct ? Flow::branch : Flow::next;
  }
}

// Whether the stack pointer gets a value that does not follow from itself or the frame pointer.
bool loads_stack_pointer(const Decoding& decoding) {
  const auto is = [](const ZydisDecodedOperand& operand, ZydisRegister reg) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == reg;
  };
  const auto& to = decoding.operand_array[0];
  const auto& from = decoding.operand_array[1];
  switch (decoding.whole.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
      return is(to, ZYDIS_REGISTER_RSP) && !is(from, ZYDIS_REGISTER_RBP);
    case ZYDIS_MNEMONIC_POP:
      return is(to, ZYDIS_REGISTER_RSP);
    case ZYDIS_MNEMONIC_XCHG:
      return is(to, ZYDIS_REGISTER_RSP) || is(from, ZYDIS_REGISTER_RSP);
    case ZYDIS_MNEMONIC_LEA:
      return is(to, ZYDIS_REGISTER_RSP) && from.mem.base != ZYDIS_REGISTER_RSP &&
             from.mem.base != ZYDIS_REGISTER_RBP;
    default:
      return false;
  }
}

// Whether memory under a clear bit of the mask is left alone, as it is where it cannot fault.
bool masks_memory(const ZydisDecodedInstruction& whole) {
  switch (whole.mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
      return true;
    // These read all of it, whatever Zydis gives as their class.
    case ZYDIS_MNEMONIC_VCVTNE2PS2BF16:
    case ZYDIS_MNEMONIC_VDBPSADBW:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEINVQB:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEQB:
      return false;
    default:
      break;
  }
  if (whole.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || whole.raw.evex.aaa == 0 ||
      whole.raw.modrm.mod == 3 || whole.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID)
    return false;
  constexpr ZydisExceptionClass suppressing_faults[] = {
      ZYDIS_EXCEPTION_CLASS_E1,  ZYDIS_EXCEPTION_CLASS_E2, ZYDIS_EXCEPTION_CLASS_E3,
      ZYDIS_EXCEPTION_CLASS_E4,  ZYDIS_EXCEPTION_CLASS_E5, ZYDIS_EXCEPTION_CLASS_E6,
      ZYDIS_EXCEPTION_CLASS_E10, ZYDIS_EXCEPTION_CLASS_E11};
  return std::ranges::count(suppressing_faults, whole.meta.exception_class) != 0;
}

Special special_of(const Decoding& decoding) {
  constexpr auto repeats = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
  if ((decoding.whole.attributes & repeats) != 0) return Special::repeated_string;
  if (masks_memory(decoding.whole)) return Special::masked_access;
  switch (decoding.whole.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
      return Special::no_op;
    case ZYDIS_MNEMONIC_CPUID:
      return Special::cpuid;
    case ZYDIS_MNEMONIC_XGETBV:
      return Special::xgetbv;
    case ZYDIS_MNEMONIC_LSL:  // as the vDSO uses it
    case ZYDIS_MNEMONIC_RDPID:
      return Special::read_cpu_number;
    case ZYDIS_MNEMONIC_RDGSBASE:
      return Special::read_gs_base;
    case ZYDIS_MNEMONIC_WRGSBASE:
      return Special::write_gs_base;
    default:
      return loads_stack_pointer(decoding) ? Special::loads_stack_pointer : Special::none;
  }
}

void describe_flags(const ZydisDecodedInstruction& whole, Instruction& instruction) {
  const ZydisAccessedFlags* flags = whole.cpu_flags;
  if (flags == nullptr) return;
  instruction.flags_read = flags->tested & status_flags;
  // A count of zero leaves the flags alone.
  const bool counted = whole.meta.category == ZYDIS_CATEGORY_SHIFT ||
                       whole.meta.category == ZYDIS_CATEGORY_ROTATE ||
                       instruction.special == Special::repeated_string;
  const bool enters_kernel = instruction.flow == Flow::syscall || instruction.flow == Flow::trap;
  if (enters_kernel) instruction.flags_read = status_flags;
  if (counted || enters_kernel) return;
  uint32_t overwritten = flags->modified | flags->set_0 | flags->set_1;
  // Processors clear the adjust flag in logical instructions; other undefined flags may survive.
  if (whole.meta.category == ZYDIS_CATEGORY_LOGICAL)
    overwritten |= flags->undefined & ZYDIS_CPUFLAG_AF;
  instruction.flags_overwritten = overwritten & status_flags;
}

void describe_encoding(const ZydisDecodedInstruction& whole, Instruction& instruction) {
  const auto& raw = whole.raw;
  instruction.length = whole.length;
  instruction.opcode = whole.opcode;
  instruction.modrm_offset =
      (whole.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 ? raw.modrm.offset : 0;
  instruction.displacement_offset = raw.disp.offset;
  instruction.displacement_size = raw.disp.size / 8;
  instruction.immediate_size = (raw.imm[0].size + raw.imm[1].size) / 8;
  instruction.shape_length =
      whole.length - instruction.displacement_size - instruction.immediate_size;
  instruction.has_32_bit_address = whole.address_width == 32;
  instruction.is_wide = whole.operand_width == 64;
  instruction.is_lea = whole.mnemonic == ZYDIS_MNEMONIC_LEA;
  if ((whole.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) != 0) instruction.segment = Segment::fs;
  if ((whole.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) != 0) instruction.segment = Segment::gs;

  const auto extend = [&](bool base, bool index) {
    instruction.extends_base = base;
    instruction.extends_index = index;
  };
  switch (whole.encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
      return extend(raw.vex.B == 0, raw.vex.X == 0);
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
      return extend(raw.xop.B == 0, raw.xop.X == 0);
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
      // The scale of a compressed displacement shows only in its value.
      if (instruction.displacement_size == 1) ++instruction.shape_length;
      return extend(raw.evex.B == 0, raw.evex.X == 0);
    case ZYDIS_INSTRUCTION_ENCODING_3DNOW:
      instruction.shape_length = whole.length;  // the opcode comes last
      [[fallthrough]];
    default:
      return extend(raw.rex.B != 0, raw.rex.X != 0);
  }
}

bool touches_data(const ZydisDecodedInstruction& whole, const ZydisDecodedOperand& operand) {
  const auto category = whole.meta.category;
  const bool hint = category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
                    category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1;
  return !hint && operand.size != 0 &&
         (operand.mem.type == ZYDIS_MEMOP_TYPE_MEM || operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB);
}

void describe_memory(const ZydisDecodedInstruction& whole, const ZydisDecodedOperand& operand,
                     const uint8_t* bytes, Instruction& instruction) {
  const bool is_explicit = operand.visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
  Access access{.base = general_register(operand.mem.base),
                .index = general_register(operand.mem.index),
                .scale_log2 = static_cast<uint8_t>(
                    std::countr_zero(std::max<unsigned>(operand.mem.scale, 1))),
                .has_segment = operand.mem.segment == ZYDIS_REGISTER_FS ||
                               operand.mem.segment == ZYDIS_REGISTER_GS,
                .has_displacement = is_explicit,
                .is_write = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) == 0,
                .modifies = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
                .size = static_cast<uint16_t>(operand.size / 8)};
  if (!is_explicit && access.base == rsp && access.is_write) {
    access.offset = static_cast<int8_t>(-access.size);
  }
  instruction.registers |= bit(access.base) | bit(access.index);
  if (operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB) instruction.special = Special::vector_indexed;
  if (is_explicit) {
    instruction.operand = access;
    instruction.is_rip_relative = access.base == rip;
    const auto compressed = static_cast<int8_t>(bytes[instruction.displacement_offset]);
    if (instruction.displacement_size == 1 && compressed != 0) {
      instruction.displacement_scale = static_cast<uint8_t>(operand.mem.disp.value / compressed);
    }
  }
  if (!touches_data(whole, operand)) return;
  instruction.may_fault = true;
  if (instruction.access_count == 2) return;
  // Reads come before writes.
  Access* accesses = instruction.accesses;
  accesses[instruction.access_count++] = access;
  if (instruction.access_count == 2 && accesses[0].is_write) std::swap(accesses[0], accesses[1]);
}

bool is_plain_integer_operation(const ZydisDecodedInstruction& whole) {
  if (whole.mnemonic == ZYDIS_MNEMONIC_DIV || whole.mnemonic == ZYDIS_MNEMONIC_IDIV) return false;
  switch (whole.meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_WIDENOP:
      return true;
    default:
      return whole.mnemonic == ZYDIS_MNEMONIC_LEA;
  }
}

}  // namespace

Decoded decode(const uint8_t* bytes, size_t available, Instruction& instruction) {
  Decoding decoding;
  const ZyanStatus status = decoding.read(bytes, available);
  if (status == ZYDIS_STATUS_NO_MORE_DATA) return Decoded::truncated;
  if (!ZYAN_SUCCESS(status)) return Decoded::invalid;

  instruction = {};
  instruction.flow = flow_of(decoding.whole);
  instruction.special = special_of(decoding);
  instruction.may_fault = !is_plain_integer_operation(decoding.whole);
  describe_encoding(decoding.whole, instruction);
  describe_flags(decoding.whole, instruction);
  for (const ZydisDecodedOperand& operand : decoding.operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      describe_memory(decoding.whole, operand, bytes, instruction);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      const Reg reg = general_register(operand.reg.value);
      if (operand.id == 0 && reg != rip) instruction.operand_register = reg;
      instruction.registers |= bit(reg);
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
        instruction.written_registers |= bit(reg);
      }
    }
  }
  return Decoded::ok;
}

VectorAccess decode_vector_access(const uint8_t* bytes, size_t length) {
  Decoding decoding;
  if (!ZYAN_SUCCESS(decoding.read(bytes, length))) return {};
  const ZydisDecodedInstruction& whole = decoding.whole;
  VectorAccess access{.is_evex = whole.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX};
  access.mask = access.is_evex ? whole.raw.evex.aaa : 15 - whole.raw.vex.vvvv;
  const ZydisDecodedOperand& memory = *std::ranges::find(
      decoding.operand_array, ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type);
  if (memory.mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
    access.index_vector = ZydisRegisterGetId(memory.mem.index);
    access.index_size = (whole.opcode & 1) != 0 ? 8 : 4;
    access.element_size = (access.is_evex ? whole.raw.evex.W : whole.raw.vex.W) != 0 ? 8 : 4;
    access.lanes = whole.avx.vector_length / 8 / std::max(access.index_size, access.element_size);
    return access;
  }
  // The mask has a bit for each element of the result, which may be made of several in memory.
  const ZydisDecodedOperand& result = decoding.operand_array[0];
  const bool makes_mask = result.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                          result.reg.value >= ZYDIS_REGISTER_K0 &&
                          result.reg.value <= ZYDIS_REGISTER_K7;
  access.lanes = std::min(memory.element_count, (makes_mask ? memory : result).element_count);
  access.element_size = memory.size / 8 / access.lanes;
  access.is_packed = whole.meta.category == ZYDIS_CATEGORY_COMPRESS ||
                     whole.meta.category == ZYDIS_CATEGORY_EXPAND;
  return access;
}

}  // namespace tally::x86
