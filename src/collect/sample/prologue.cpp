#include "collect/sample/prologue.h"

#include <Zydis/Zydis.h>

namespace tally {

uint64_t fixed_frame_size(std::string_view code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  int64_t size = 0;
  while (ZYAN_SUCCESS(
             ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands)) &&
         instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE) {
    code.remove_prefix(instruction.length);
    if (instruction.mnemonic == ZYDIS_MNEMONIC_PUSH) size += 8;
    const bool moves_stack_pointer = instruction.operand_count_visible == 2 &&
                                     operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                                     operands[0].reg.value == ZYDIS_REGISTER_RSP &&
                                     operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (!moves_stack_pointer) continue;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_SUB) size += operands[1].imm.value.s;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_ADD) size -= operands[1].imm.value.s;
  }
  return size > 0 ? static_cast<uint64_t>(size) : 0;
}

}  // namespace tally
