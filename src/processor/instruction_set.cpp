#include "processor/instruction_set.h"

#include <elf.h>

namespace tally::processor {

const InstructionSet* instruction_set(uint16_t elf_machine) {
  if (elf_machine == EM_X86_64) return &x86_64::instructions;
  return elf_machine == EM_AARCH64 ? &aarch64::instructions : nullptr;
}

}  // namespace tally::processor
