#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tally {

// Reads numbers from untrusted bytes, in host byte order, and checks every bound. At the end of the
// bytes it calls `Derived::overrun(what)`, which throws or, where nothing may throw, takes note and
// returns. The read then gives zero.
template <typename Derived>
class ByteCursor {
public:
  size_t remaining() const { return static_cast<size_t>(end_ - next_); }
  bool at_end() const { return next_ == end_; }

  // Returns whether there were so many bytes.
  bool skip(uint64_t size, std::string_view what = "data") {
    if (size > remaining()) [[unlikely]] {
      static_cast<Derived*>(this)->overrun(what);
      return false;
    }
    next_ += size;
    return true;
  }

  template <typename T>
  T read(std::string_view what = "data") {
    static_assert(std::is_trivially_copyable_v<T>);
    T value{};
    if (skip(sizeof value, what)) __builtin_memcpy(&value, next_ - sizeof value, sizeof value);
    return value;
  }
  uint8_t byte() { return read<uint8_t>(); }

  // LEB128. A negative number comes in two's complement.
  uint64_t unsigned_leb() {
    const uint8_t first = byte();
    return first < 0x80 ? first : long_leb(first, false);
  }
  uint64_t signed_leb() { return long_leb(byte(), true); }

protected:
  ByteCursor() = default;
  ByteCursor(const char* bytes, size_t size) : next_(bytes), end_(bytes + size) {}

  const char* next_ = nullptr;
  const char* end_ = nullptr;

private:
  uint64_t long_leb(uint8_t first, bool is_signed) {
    uint64_t value = first & 0x7f;
    unsigned shift = 7;
    uint8_t last = first;
    for (; last >= 0x80; shift += 7) {
      last = byte();
      if (shift < 64) value |= uint64_t{last & 0x7fU} << shift;
    }
    const bool is_negative = is_signed && shift < 64 && (last & 0x40) != 0;
    return is_negative ? value | (UINT64_MAX << shift) : value;
  }
};

}  // namespace tally
