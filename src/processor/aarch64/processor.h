#pragma once

// Include processor/processor.h, not this.

#include <sys/ucontext.h>

#include <cstddef>

#include "processor/aarch64/code/words.h"

namespace tally::processor {

constexpr Machine own_machine = Machine::aarch64;
constexpr uint64_t smallest_page_size = 4096;
constexpr uint64_t largest_page_size = 65536;

// Registers have the numbers that DWARF gives them.
constexpr uint8_t first_argument = 0;
constexpr uint8_t frame_pointer = 29;
constexpr uint8_t return_register = 30;
constexpr uint8_t stack_pointer = 31;
constexpr uint8_t program_counter = 32;
constexpr uint8_t register_count = 33;
using RegisterValues = std::array<uint64_t, register_count>;

constexpr uint64_t stack_alignment = 16;
constexpr bool has_link_register = true;
constexpr FrameShape frame_at_entry{.base = stack_pointer, .saved_return_address = std::nullopt};
// The pair that the frame pointer points at may be anywhere in the frame, so that may end later.
constexpr FrameShape frame_by_frame_pointer{frame_pointer, 16, -16};

// Where a signal's ucontext_t holds a register, and where that is as the handler returns.
constexpr int32_t offset_in_signal_context(unsigned number) {
  return static_cast<int32_t>(offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t));
}
constexpr int32_t signal_context_above_stack = 128;  // past the siginfo_t

// Pointer authentication signs a return address in the bits that addresses leave unused. xpaclri
// knows which those are here; the mask serves another machine's stacks where it does nothing.
inline uint64_t without_signature(uint64_t address) {
  register uint64_t link asm("x30") = address;
  asm("hint #7" : "+r"(link));
  return link & ((uint64_t{1} << 48) - 1);
}

using aarch64::ends_with_call;
using aarch64::starts_with_signal_return;
using aarch64::target_of_call;

// Whether 8 bytes of code are musl's `ldp x1, x0, [sp], 16; blr x1`, a new thread's first.
inline bool ends_with_first_call(uint64_t code) { return code == 0xd63f0020'a8c103e1; }

}  // namespace tally::processor
