#pragma once

// Include processor/processor.h, not this.

#include <elf.h>
#include <sys/ucontext.h>

#include <cstddef>

#include "processor/x86_64/code/calls.h"

namespace tally::processor {

constexpr Machine own_machine = Machine::x86_64;
constexpr uint64_t smallest_page_size = 4096;
constexpr uint64_t largest_page_size = 4096;

// Registers have the numbers that DWARF gives them.
constexpr uint8_t first_argument = 5;
constexpr uint8_t frame_pointer = 6;
constexpr uint8_t stack_pointer = 7;
constexpr uint8_t program_counter = 16;
constexpr uint8_t return_register = program_counter;
constexpr uint8_t register_count = 17;
using RegisterValues = std::array<uint64_t, register_count>;

constexpr uint64_t stack_alignment = 16;
constexpr bool has_link_register = false;
constexpr FrameShape frame_at_entry{stack_pointer, 8};
constexpr FrameShape frame_by_frame_pointer{frame_pointer, 16, -16};

// Where a signal's ucontext_t holds a register, and where that is as the handler returns.
constexpr int32_t offset_in_signal_context(unsigned number) {
  constexpr int slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                           REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                           REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  return static_cast<int32_t>(offsetof(ucontext_t, uc_mcontext) + slots[number] * sizeof(greg_t));
}
constexpr int32_t signal_context_above_stack = 0;

inline uint64_t without_signature(uint64_t address) { return address; }

using x86_64::ends_with_call;
using x86_64::starts_with_signal_return;
using x86_64::target_of_call;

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
