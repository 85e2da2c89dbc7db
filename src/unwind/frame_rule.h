#pragma once

#include <cstdint>
#include <optional>

#include "unwind/frame_table.h"
#include "unwind/registers.h"

namespace tally::unwind {

// How to find one of the caller's registers. The CFA is the caller's stack pointer.
struct RegisterRule {
  enum Kind : uint8_t {
    unchanged,
    undefined,
    at_offset,      // saved at the CFA plus `operand`
    is_offset,      // equal to the CFA plus `operand`
    in_register,    // equal to the register `base` plus `operand`
    at_expression,  // `operand` is the offset of a DWARF expression in the section
    is_expression,
  };
  Kind kind = unchanged;
  uint8_t base = 0;
  int32_t operand = 0;
};

// How to get from one instruction's frame to its caller's. It points into its table's bytes.
struct FrameRule {
  RegisterRule cfa;
  RegisterRule registers[register_count];
  bool is_signal_frame = false;  // its caller was interrupted, and did not call
  uint64_t offset_in_function = 0;
  Section expressions;
};

// Nothing if the table does not cover the address, or is damaged.
std::optional<FrameRule> rule_for(const FrameTable& table, uint64_t address);

// For the code to which a signal handler returns. On AArch64 the kernel gives that no rule, or one
// that leaves out the interrupted function.
FrameRule rule_of_signal_return();

}  // namespace tally::unwind
