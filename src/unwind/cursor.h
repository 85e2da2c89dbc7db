#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "freestanding/byte_cursor.h"

namespace tally::unwind {

// Bytes of a binary, and the address that the first of them has there.
struct Section {
  const uint8_t* bytes = nullptr;
  size_t size = 0;
  uint64_t address = 0;
};

// A cursor for signal handlers, where nothing may throw. Past the end it stays failed.
class Cursor : public ByteCursor<Cursor> {
public:
  Cursor() = default;
  Cursor(const Section& section, uint64_t offset)
      : ByteCursor(reinterpret_cast<const char*>(section.bytes), section.size),
        start_(next_),
        address_(section.address) {
    skip(offset);
  }

  bool failed() const { return failed_; }
  size_t offset() const { return static_cast<size_t>(next_ - start_); }

  void fail() {
    failed_ = true;
    next_ = end_;
  }
  void overrun(std::string_view /*what*/) { fail(); }

  void seek(uint64_t offset) {
    if (failed_) return;
    next_ = start_;
    skip(offset);
  }

  // Moves past the next `size` bytes, and returns a cursor over just those.
  Cursor take(uint64_t size) {
    Cursor part = *this;
    if (!skip(size)) return *this;
    part.end_ = next_;
    return part;
  }

  // Reads a T and extends it, with its sign if it has one.
  template <typename T>
  uint64_t read_word() {
    return static_cast<uint64_t>(read<T>());
  }

  // A pointer in one of the DW_EH_PE encodings. An indirect one is not followed.
  uint64_t pointer(uint8_t encoding) {
    const uint64_t here = address_ + offset();
    const uint64_t value = number(encoding & 0x0f);
    switch (encoding & 0x70) {
      case 0x00:
        return value;
      case 0x10:
        return here + value;
      case 0x30:
        return address_ + value;
      default:
        fail();
        return 0;
    }
  }

private:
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

  const char* start_ = nullptr;
  uint64_t address_ = 0;
  bool failed_ = false;
};

}  // namespace tally::unwind
