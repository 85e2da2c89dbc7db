#pragma once

#include <cstdint>
#include <optional>

#include "processor/processor.h"

namespace tally::unwind {

using processor::frame_pointer;
using processor::program_counter;
using processor::register_count;
using processor::stack_pointer;

// The registers of one frame, of which some may be unknown.
class Registers {
public:
  Registers() = default;
  explicit Registers(const processor::RegisterValues& values) : values_(values), known_(~0UL) {}

  std::optional<uint64_t> get(uint64_t number) const {
    if (number >= register_count || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }

  void set(unsigned number, std::optional<uint64_t> value) {
    if (number == stack_pointer) is_sp_a_bound_ = false;
    values_[number] = value.value_or(0);
    known_ = value ? known_ | 1UL << number : known_ & ~(1UL << number);
  }

  uint64_t pc() const { return values_[program_counter]; }
  uint64_t sp() const { return values_[stack_pointer]; }

  // The true stack pointer may be higher, where a frame pointer does not show its frame's end.
  bool is_sp_a_bound() const { return processor::has_link_register && is_sp_a_bound_; }
  void take_sp_as_bound() { is_sp_a_bound_ = true; }

private:
  processor::RegisterValues values_{};
  uint64_t known_ = 0;
  bool is_sp_a_bound_ = false;
};

// The stack of the thread being unwound, or a copy of it.
class StackMemory {
public:
  // The 8 bytes at any address, or nothing if they are not there.
  virtual std::optional<uint64_t> read_stack(uint64_t address) = 0;

protected:
  ~StackMemory() = default;
};

}  // namespace tally::unwind
