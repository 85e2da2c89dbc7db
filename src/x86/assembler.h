#pragma once

#include <cstddef>
#include <cstdint>

#include "x86/operands.h"

namespace tally::x86 {

enum Width : uint8_t { dword, qword };

// Numbered as the arithmetic instructions encode them.
enum class Alu : uint8_t { add = 0, or_ = 1, sbb = 3, and_ = 4, sub = 5, xor_ = 6, cmp = 7 };

// A short forward jump that waits for `bind`.
struct Label {
  uint8_t* after_jump = nullptr;
};

// The same for a jump of any length.
struct FarLabel {
  uint8_t* after_jump = nullptr;
};

// Writes instructions at the address where they will run. The caller sees to it that there is
// room, and that jump targets and rip-relative operands are within 2 GiB. Operands are in Intel
// order and 64 bits wide unless a width is given.
class Assembler {
public:
  constexpr explicit Assembler(uint8_t* position) : position_(position) {}

  uint8_t* position() const { return position_; }
  bool reaches(uint64_t address) const {
    constexpr int64_t margin = 64;  // for the length of the instruction
    const auto distance = static_cast<int64_t>(address - reinterpret_cast<uint64_t>(position_));
    return fits_int32(distance - margin) && fits_int32(distance + margin);
  }

  template <typename... Bytes>
  void raw(Bytes... bytes) {
    (put(static_cast<uint8_t>(bytes)), ...);
  }
  void copy(const uint8_t* bytes, size_t size) {
    uint8_t* out = position_;
    for (size_t i = 0; i < size; ++i) out[i] = bytes[i];
    position_ = out + size;
  }
  template <typename T>
  void put(T value) {
    __builtin_memcpy(position_, &value, sizeof value);
    position_ += sizeof value;
  }

  void mov(Reg to, Reg from, Width width = qword) { encode(0x8b, to, from, width); }
  void mov(Reg to, const Mem& from, Width width = qword) { encode(0x8b, to, from, width); }
  void mov(const Mem& to, Reg from, Width width = qword) { encode(0x89, from, to, width); }
  void mov_constant(const Mem& to, int32_t value, Width width = qword) {
    encode(0xc7, 0, to, width, sizeof value);
    put(value);
  }
  void mov_constant(Reg to, uint64_t value) {
    const Width width = value > UINT32_MAX ? qword : dword;
    rex(width, 0, 0, to);
    raw(0xb8 + (to & 7));
    width == qword ? put(value) : put(static_cast<uint32_t>(value));
  }
  void movzx_byte(Reg to, const Mem& from) { encode(0x0fb6, to, from, dword); }
  void movzx_word(Reg to, const Mem& from) { encode(0x0fb7, to, from, dword); }
  void lea(Reg to, Mem address, Width width = qword) {
    address.segment = Segment::none;
    encode(0x8d, to, address, width);
  }

  void alu(Alu op, Reg to, Reg from, Width width = qword) { encode(code(op) + 3, to, from, width); }
  void alu(Alu op, Reg to, const Mem& from, Width width = qword) {
    encode(code(op) + 3, to, from, width);
  }
  void alu(Alu op, const Mem& to, Reg from, Width width = qword) {
    encode(code(op) + 1, from, to, width);
  }
  template <typename Operand>
  void alu_constant(Alu op, const Operand& to, int32_t value, Width width = qword) {
    const bool small = fits_int8(value);
    encode(small ? 0x83 : 0x81, static_cast<uint8_t>(op), to, width, small ? 1 : 4);
    small ? raw(value) : put(value);
  }
  void inc(const Mem& value, Width width = qword) { encode(0xff, 0, value, width); }
  void dec(const Mem& value, Width width = qword) { encode(0xff, 1, value, width); }
  void shr(Reg value, uint8_t bits, Width width = qword) {
    encode(0xc1, 5, value, width);
    raw(bits);
  }
  void xchg(Reg first, Reg second) { encode(0x87, first, second, qword); }

  void mov_word(const Mem& to, Reg from) {
    raw(operand_size_prefix);
    mov(to, from, dword);
  }
  void add_word(const Mem& to, uint16_t value) {
    const bool small = value <= INT8_MAX;
    raw(operand_size_prefix);
    encode(small ? 0x83 : 0x81, static_cast<uint8_t>(Alu::add), to, dword, small ? 1 : 2);
    small ? raw(value) : put(value);
  }

  void push(Reg value) { encode_in_opcode(0x50, value); }
  void push_constant(int32_t value) {
    raw(fits_int8(value) ? 0x6a : 0x68);
    fits_int8(value) ? raw(value) : put(value);
  }
  void push(const Mem& value) { encode(0xff, 6, value, dword); }
  void pop(Reg value) { encode_in_opcode(0x58, value); }

  // The status flags, to and from ax. The second changes al.
  void flags_to_ax() { raw(0x9f, 0x0f, 0x90, 0xc0); }  // lahf; seto al
  void flags_from_ax() { raw(0x04, 0x7f, 0x9e); }      // add al, 127; sahf

  // These end in the 32-bit distance.
  void jmp(const void* target) { relative(target, 0xe9); }
  void call(const void* target) { relative(target, 0xe8); }
  void jump_if(Condition condition, const void* target) {
    relative(target, 0x0f, 0x80 + static_cast<uint8_t>(condition));
  }

  void jmp(const Mem& target) { encode(0xff, 4, target, dword); }
  void call(const Mem& target) { encode(0xff, 2, target, dword); }
  void ret() { raw(0xc3); }

  Label skip() { return short_jump(0xeb); }
  Label skip_if(Condition condition) { return short_jump(0x70 + static_cast<uint8_t>(condition)); }
  Label skip_if_rcx_is_zero() { return short_jump(0xe3); }
  Label short_jump(uint8_t opcode) {
    raw(opcode, 0);
    return {position_};
  }
  void bind(Label label) {
    const ptrdiff_t distance = position_ - label.after_jump;
    if (!fits_int8(distance)) __builtin_trap();
    label.after_jump[-1] = static_cast<uint8_t>(distance);
  }

  FarLabel skip_far_if(Condition condition) {
    jump_if(condition, position_);
    return {position_};
  }
  FarLabel call_ahead() {
    call(position_);
    return {position_};
  }
  void bind(FarLabel label) const {
    Assembler(label.after_jump - 4).put(static_cast<int32_t>(position_ - label.after_jump));
  }

  // Any other instruction with a ModRM byte. `opcode` is one byte, or two of which the first is
  // 0x0f; a mandatory prefix goes in front by `raw`.
  [[gnu::always_inline]] void encode(uint16_t opcode, uint8_t reg, const Mem& operand, Width width,
                                     int immediate_size = 0) {
    if (operand.segment != Segment::none) raw(operand.segment);
    rex(width, reg, operand.index, operand.base);
    put_opcode(opcode);
    put_address(reg & 7, operand, immediate_size);
  }
  void encode(uint16_t opcode, uint8_t reg, Reg operand, Width width, int /*immediate_size*/ = 0) {
    rex(width, reg, 0, operand);
    put_opcode(opcode);
    raw(0xc0 | (reg & 7) << 3 | (operand & 7));
  }

private:
  static constexpr uint8_t operand_size_prefix = 0x66;

  static constexpr uint8_t code(Alu op) { return static_cast<uint8_t>(op) << 3; }

  void rex(Width width, uint8_t reg, uint8_t index, uint8_t base) {
    const int bits = width << 3 | (reg & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3;
    if (bits != 0) raw(0x40 | bits);
  }
  void put_opcode(uint16_t opcode) {
    if (opcode > 0xff) raw(opcode >> 8);
    raw(opcode);
  }
  void encode_in_opcode(uint8_t opcode, Reg reg) {
    rex(dword, 0, 0, reg);
    raw(opcode + (reg & 7));
  }
  void put_distance(int64_t target, int bytes_to_follow) {
    const auto end = reinterpret_cast<int64_t>(position_) + 4 + bytes_to_follow;
    put(static_cast<int32_t>(target - end));
  }
  template <typename... Bytes>
  void relative(const void* target, Bytes... opcode) {
    raw(opcode...);
    put_distance(reinterpret_cast<int64_t>(target), 0);
  }

  [[gnu::always_inline]] void put_address(uint8_t reg, const Mem& operand, int immediate_size) {
    const int64_t displacement = operand.displacement;
    if (operand.base == rip) {
      raw(reg << 3 | 5);
      return put_distance(displacement, immediate_size);
    }
    const int index =
        operand.scale_log2 << 6 | (operand.index == no_register ? 4 : operand.index & 7) << 3;
    if (operand.base == no_register) {
      raw(reg << 3 | 4, index | 5);
      return put(static_cast<int32_t>(displacement));
    }
    const int base = operand.base & 7;
    int mode = fits_int8(displacement) ? 0x40 : 0x80;
    if (displacement == 0 && base != rbp) mode = 0;
    if (operand.index == no_register && base != rsp) {
      raw(mode | reg << 3 | base);
    } else {
      raw(mode | reg << 3 | 4, index | base);
    }
    if (mode == 0x40) raw(displacement);
    if (mode == 0x80) put(static_cast<int32_t>(displacement));
  }

  uint8_t* position_;
};

}  // namespace tally::x86
