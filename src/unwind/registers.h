#pragma once

#include <cstdint>
#include <optional>

namespace tally::unwind {

// x86-64's registers, as DWARF numbers them.
enum Register : uint8_t {
  rax,
  rdx,
  rcx,
  rbx,
  rsi,
  rdi,
  rbp,
  rsp,
  r8,
  r9,
  r10,
  r11,
  r12,
  r13,
  r14,
  r15,
  rip,
  register_count
};

// The registers of one frame, of which some may be unknown.
class Registers {
public:
  std::optional<uint64_t> get(uint64_t number) const {
    if (number >= register_count || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }

  void set(unsigned number, std::optional<uint64_t> value) {
    values_[number] = value.value_or(0);
    known_ = value ? known_ | 1U << number : known_ & ~(1U << number);
  }

  uint64_t pc() const { return values_[rip]; }
  uint64_t sp() const { return values_[rsp]; }

private:
  uint64_t values_[register_count] = {};
  uint32_t known_ = 0;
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
