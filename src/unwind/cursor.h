#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tally::unwind {

// Bytes of a binary, and the address that the first of them has there.
struct Section {
  const uint8_t* bytes = nullptr;
  size_t size = 0;
  uint64_t address = 0;
};

// Reads DWARF's encodings from untrusted bytes. Past the end it gives zeros and stays failed.
class Cursor {
public:
  Cursor() = default;
  Cursor(const Section& section, uint64_t offset) : section_(section) { seek(offset); }

  bool failed() const { return failed_; }
  bool at_end() const { return offset_ == section_.size; }
  size_t offset() const { return offset_; }

  void fail() {
    failed_ = true;
    offset_ = section_.size;
  }

  void seek(uint64_t offset) {
    if (failed_ || offset > section_.size) return fail();
    offset_ = offset;
  }

  // Moves past the next `size` bytes, and returns a cursor over just those.
  Cursor take(uint64_t size) {
    if (size > section_.size - offset_) {
      fail();
      return *this;
    }
    Cursor part = *this;
    part.section_.size = offset_ += size;
    return part;
  }

  template <typename T>
  T read() {
    T value{};
    if (sizeof value > section_.size - offset_) {
      fail();
      return value;
    }
    std::memcpy(&value, section_.bytes + offset_, sizeof value);
    offset_ += sizeof value;
    return value;
  }

  // Reads a T and extends it, with its sign if it has one.
  template <typename T>
  uint64_t read_word() {
    return static_cast<uint64_t>(read<T>());
  }

  uint64_t unsigned_leb() { return leb(false); }
  uint64_t signed_leb() { return leb(true); }

  // A pointer in one of the DW_EH_PE encodings. An indirect one is not followed.
  uint64_t pointer(uint8_t encoding) {
    const uint64_t here = section_.address + offset_;
    const uint64_t value = number(encoding & 0x0f);
    switch (encoding & 0x70) {
      case 0x00:
        return value;
      case 0x10:
        return here + value;
      case 0x30:
        return section_.address + value;
      default:
        fail();
        return 0;
    }
  }

private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 7;; shift += 7) {
      const auto byte = read<uint8_t>();
      if (shift <= 70) value |= uint64_t{byte & 0x7fU} << (shift - 7);
      if ((byte & 0x80) != 0) continue;
      const bool negative = is_signed && (byte & 0x40) != 0 && shift < 64;
      return negative ? value | ~uint64_t{0} << shift : value;
    }
  }

  uint64_t number(uint8_t format) {
    switch (format) {
      case 0x0:
      case 0x4:
      case 0xc:
        return read<uint64_t>();
      case 0x1:
        return unsigned_leb();
      case 0x2:
        return read<uint16_t>();
      case 0x3:
        return read<uint32_t>();
      case 0x9:
        return signed_leb();
      case 0xa:
        return read_word<int16_t>();
      case 0xb:
        return read_word<int32_t>();
      default:
        fail();
        return 0;
    }
  }

  Section section_;
  size_t offset_ = 0;
  bool failed_ = false;
};

}  // namespace tally::unwind
