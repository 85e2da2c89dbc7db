#pragma once

// Recognises A64 instructions, each of which is one 32-bit word.

#include <cstdint>
#include <optional>
#include <string_view>

namespace tally::processor::aarch64 {

constexpr uint64_t instruction_size = 4;
constexpr uint32_t no_operation = 0xd503201f;
constexpr uint32_t supervisor_call = 0xd4000001;

// Past the end it gives 0, which is no instruction.
inline uint32_t word_at(std::string_view code, size_t offset) {
  uint32_t word = 0;
  if (offset + sizeof word <= code.size()) __builtin_memcpy(&word, &code[offset], sizeof word);
  return word;
}

constexpr uint32_t bits(uint32_t word, unsigned lowest, unsigned width) {
  return word >> lowest & ((1U << width) - 1);
}
constexpr int64_t signed_bits(uint32_t word, unsigned lowest, unsigned width) {
  return static_cast<int32_t>(word << (32 - lowest - width)) >> (32 - width);
}

constexpr bool is_direct_call(uint32_t word) { return (word & 0xfc000000) == 0x94000000; }
constexpr bool is_direct_jump(uint32_t word) { return (word & 0xfc000000) == 0x14000000; }
// These three include the forms that authenticate their target.
constexpr bool is_indirect_jump(uint32_t word) { return (word & 0xfeff0000) == 0xd61f0000; }
constexpr bool is_indirect_call(uint32_t word) { return (word & 0xfeff0000) == 0xd63f0000; }
constexpr bool is_return(uint32_t word) { return (word & 0xffff0000) == 0xd65f0000; }
constexpr bool is_call(uint32_t word) { return is_direct_call(word) || is_indirect_call(word); }
// brk and udf
constexpr bool is_trap(uint32_t word) {
  return (word & 0xffe0001f) == 0xd4200000 || word <= 0xffff;
}
// bti c, paciasp and pacibsp
constexpr bool is_call_landing(uint32_t word) {
  return word == 0xd503245f || word == 0xd503233f || word == 0xd503237f;
}

// Of b.cond, cbz, cbnz, tbz or tbnz.
constexpr std::optional<uint64_t> target_of_branch(uint32_t word, uint64_t address) {
  if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
    return address + 4 * signed_bits(word, 5, 19);
  }
  if ((word & 0x7e000000) == 0x36000000) return address + 4 * signed_bits(word, 5, 14);
  return std::nullopt;
}

// Of any direct call, jump or branch.
constexpr std::optional<uint64_t> target_of(uint32_t word, uint64_t address) {
  if (is_direct_call(word) || is_direct_jump(word)) return address + 4 * signed_bits(word, 0, 26);
  return target_of_branch(word, address);
}

// The three below take 8 bytes of code, as InstructionSet describes.

inline bool ends_with_call(uint64_t code) { return is_call(code >> 32); }

inline std::optional<uint64_t> target_of_call(uint64_t code, uint64_t end) {
  return is_direct_call(code >> 32) ? target_of(code >> 32, end - instruction_size) : std::nullopt;
}

inline bool starts_with_signal_return(uint64_t code) {
  constexpr uint32_t put_sigreturn_in_x8 = 0xd2801168;
  return code == (uint64_t{supervisor_call} << 32 | put_sigreturn_in_x8);
}

}  // namespace tally::processor::aarch64
