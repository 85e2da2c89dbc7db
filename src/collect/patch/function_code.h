#pragma once

#include <optional>
#include <vector>

#include "symbols/elf_file.h"
#include "x86/instruction.h"

namespace tally {

// A decoded instruction at its link-time address. Its bytes are the file's.
struct CodeInstruction {
  x86::Instruction shape;
  const uint8_t* bytes = nullptr;
  uint64_t address = 0;

  x86::PlacedInstruction placed(uint64_t shift = 0) const {
    return {&shape, bytes, address + shift};
  }
  uint64_t end() const { return address + shape.length; }
  // Where it leads if it is a direct jump, branch or call.
  std::optional<uint64_t> target() const;
  bool is_call() const;
  bool falls_through() const;
  bool is_padding() const;
};

// The instructions that start in the range, up to the first that is not valid.
std::vector<CodeInstruction> decode_range(const ElfFile& file, AddressRange range);

}  // namespace tally
