#pragma once

// What tally recognises in a file's machine code, which may be for another processor than its own.
// `code` starts at `address`, and may end anywhere.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "processor/machine.h"

namespace tally::processor {

struct CodeStretch {
  uint64_t address = 0;
  std::string_view bytes;
};

// A stub of the PLT jumps through a slot, or gives the index of a relocation to the lazy binder.
struct StubTarget {
  std::optional<uint64_t> slot;
  std::optional<uint32_t> index;
};

enum class SlotRelocation : uint8_t { none, by_symbol, by_resolver };

struct InstructionSet {
  Machine machine;
  uint64_t largest_page_size;
  // A function starts with its frame's end this far from this register, as DWARF numbers it.
  uint8_t stack_pointer;
  uint8_t frame_size_at_entry;

  // These three take 8 bytes of code. The second gives the target of a direct call.
  bool (*ends_with_call)(uint64_t code);
  std::optional<uint64_t> (*target_of_call)(uint64_t code, uint64_t end);
  bool (*starts_with_signal_return)(uint64_t code);

  // Whether the code seems to hold a long conditional jump to somewhere from `first` up to `end`.
  bool (*has_branch_into)(std::string_view code, uint64_t address, uint64_t first, uint64_t end);

  StubTarget (*target_of_stub)(std::string_view code, uint64_t address);
  // Of the stub at this offset in a section. Not every linker sets sh_entsize.
  size_t (*size_of_stub)(std::string_view section, size_t offset);
  SlotRelocation (*kind_of_relocation)(uint32_t type);

  // Where functions seem to start in sorted stretches of code that no table describes, judging by
  // the instructions alone. The result is sorted.
  std::vector<uint64_t> (*guess_function_starts)(const std::vector<CodeStretch>& stretches);
};

namespace x86_64 {
extern const InstructionSet instructions;
}
namespace aarch64 {
extern const InstructionSet instructions;
}

// By an ELF file's e_machine; null for any other processor.
const InstructionSet* instruction_set(uint16_t elf_machine);

}  // namespace tally::processor
