#pragma once

#include <cstdint>
#include <optional>

namespace tally::processor::x86_64 {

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

// Whether 8 bytes of code put the number of rt_sigreturn in rax or eax, and enter the kernel.
inline bool starts_with_signal_return(uint64_t code) {
  return code == 0x0f'0000000f'c0c748 || code << 8 == 0x050f'0000000f'b8'00;
}

}  // namespace tally::processor::x86_64
