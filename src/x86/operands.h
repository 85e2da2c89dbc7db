#pragma once

#include <cstdint>

namespace tally::x86 {

// Numbered as instructions encode them.
enum Reg : uint8_t {
  rax,
  rcx,
  rdx,
  rbx,
  rsp,
  rbp,
  rsi,
  rdi,
  r8,
  r9,
  r10,
  r11,
  r12,
  r13,
  r14,
  r15,
  no_register,
  rip,
};

using RegisterSet = uint16_t;
constexpr RegisterSet bit(Reg reg) { return reg < no_register ? 1U << reg : 0; }

// The values are the prefix bytes.
enum class Segment : uint8_t { none = 0, fs = 0x64, gs = 0x65 };

// A memory operand. With `rip` as the base, the displacement is the absolute address meant.
struct Mem {
  Reg base = no_register;
  Reg index = no_register;
  uint8_t scale_log2 = 0;
  Segment segment = Segment::none;
  int64_t displacement = 0;
};

constexpr Mem at(Reg base, int64_t displacement = 0) {
  return {.base = base, .displacement = displacement};
}
constexpr Mem at(Reg base, Reg index, uint8_t scale_log2, int64_t displacement = 0) {
  return {base, index, scale_log2, Segment::none, displacement};
}
constexpr Mem in_gs(int64_t offset, Reg base = no_register) {
  return {.base = base, .segment = Segment::gs, .displacement = offset};
}
inline Mem near_code(const void* address) { return at(rip, reinterpret_cast<int64_t>(address)); }

// Numbered as conditional jumps encode them.
enum class Condition : uint8_t {
  overflow,
  no_overflow,
  below,
  above_or_equal,
  equal,
  not_equal,
  below_or_equal,
  above,
  sign,
  no_sign,
  parity,
  no_parity,
  less,
  greater_or_equal,
  less_or_equal,
  greater,
};

constexpr Condition opposite(Condition condition) {
  return static_cast<Condition>(static_cast<uint8_t>(condition) ^ 1);
}

// Bits of RFLAGS.
constexpr uint16_t carry_flag = 0x001;
constexpr uint16_t trap_flag = 0x100;
constexpr uint16_t direction_flag = 0x400;
constexpr uint16_t status_flags = 0x8d5;

constexpr bool fits_int8(int64_t value) { return value == static_cast<int8_t>(value); }
constexpr bool fits_int32(int64_t value) { return value == static_cast<int32_t>(value); }

}  // namespace tally::x86
