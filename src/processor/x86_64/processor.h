#pragma once

// Include processor/processor.h, not this.

#include <elf.h>
#include <sys/ucontext.h>

#include <cstddef>

namespace tally::processor {

constexpr uint16_t elf_machine = EM_X86_64;
constexpr uint64_t smallest_page_size = 4096;

// Registers have the numbers that DWARF gives them.
constexpr uint8_t first_argument = 5;
constexpr uint8_t frame_pointer = 6;
constexpr uint8_t stack_pointer = 7;
constexpr uint8_t program_counter = 16;
constexpr uint8_t register_count = 17;
using RegisterValues = std::array<uint64_t, register_count>;

constexpr uint64_t stack_alignment = 16;
constexpr int32_t return_address_offset = -8;  // from the end of a frame
constexpr FrameShape frame_at_entry{stack_pointer, 8};
constexpr FrameShape frame_by_frame_pointer{frame_pointer, 16, -16};

// Where a signal's ucontext_t holds a register. It is on top of the stack as the handler returns.
constexpr int32_t offset_in_signal_context(unsigned number) {
  constexpr int slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                           REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                           REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  return static_cast<int32_t>(offsetof(ucontext_t, uc_mcontext) + slots[number] * sizeof(greg_t));
}

// Whether 8 bytes of code end with a call, so that their end can be a return address.
inline bool ends_with_call(uint64_t code) {
  const auto byte = [&](unsigned from_end) {
    return static_cast<uint8_t>(from_end == 0 ? 0 : code >> (64 - 8 * from_end));
  };
  const auto indirect_call_length = [](uint8_t modrm, uint8_t sib) -> unsigned {
    const unsigned mode = modrm >> 6;
    const unsigned base = modrm & 7;
    if (mode == 3) return 2;
    const bool has_sib = base == 4;
    const bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return (has_sib ? 3 : 2) + (mode == 2 || is_absolute ? 4 : mode);
  };
  if (byte(5) == 0xe8) return true;
  for (unsigned length = 2; length <= 7; ++length) {
    const uint8_t modrm = byte(length - 1);
    const bool is_call = byte(length) == 0xff && (modrm & 0x38) == 0x10;
    if (is_call && indirect_call_length(modrm, byte(length - 2)) == length) return true;
  }
  return false;
}

// If the 8 bytes of code before the address `end` end with a direct call, its target.
inline std::optional<uint64_t> target_of_call(uint64_t code, uint64_t end) {
  if (static_cast<uint8_t>(code >> 24) != 0xe8) return std::nullopt;
  return end + static_cast<uint64_t>(static_cast<int64_t>(code) >> 32);
}

// Whether 8 bytes of code clear the frame pointer and make a call, as a new thread's first do.
inline bool ends_with_first_call(uint64_t code) {
  constexpr uint16_t clear_ebp = 0xed31;
  for (unsigned shift = 0; shift <= 32; shift += 8) {
    if (static_cast<uint16_t>(code >> shift) == clear_ebp) {
      return static_cast<uint8_t>(code >> 24) != 0xe8 && ends_with_call(code);
    }
  }
  return false;
}

}  // namespace tally::processor
