#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace tally {

// A checked cursor over DWARF's encodings. Unlike Reader it is two pointers and a name, because
// it sits in loops that run millions of times.
class Cursor {
public:
  // `section` is for messages. The cursor starts `offset` bytes into `bytes`.
  Cursor(const char* section, std::string_view bytes, uint64_t offset = 0)
      : section_(section), next_(bytes.data()), end_(bytes.data() + bytes.size()) {
    skip(offset);
  }

  const char* position() const { return next_; }
  uint64_t remaining() const { return static_cast<uint64_t>(end_ - next_); }
  bool at_end() const { return next_ == end_; }

  void skip(uint64_t size) {
    if (size > remaining()) fail("is cut short");
    next_ += size;
  }
  std::string_view take(uint64_t size) {
    skip(size);
    return {next_ - size, size};
  }
  Cursor part(uint64_t size) { return {section_, take(size)}; }

  template <typename T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  uint8_t byte() { return read<uint8_t>(); }

  // A little-endian number of up to eight bytes.
  uint64_t number(uint64_t size) {
    if (size == 4) return read<uint32_t>();
    if (size > 8) fail("has a number that is too wide");
    uint64_t value = 0;
    const std::string_view bytes = take(size);
    for (size_t i = 0; i < size; ++i) value |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return value;
  }

  uint64_t uleb() {
    const uint8_t first = byte();
    return first < 0x80 ? first : long_leb(first, false);
  }
  int64_t sleb() { return static_cast<int64_t>(long_leb(byte(), true)); }

  std::string_view string() {
    const size_t size = std::string_view(next_, remaining()).find('\0');
    if (size == std::string_view::npos) fail("has a string with no end");
    return take(size + 1).substr(0, size);
  }

  // Reads the length that opens a unit, and returns the rest of the unit. `offset_size` becomes 4
  // or, in 64-bit DWARF, 8.
  Cursor unit(uint8_t& offset_size) {
    const auto length = read<uint32_t>();
    offset_size = length == UINT32_MAX ? 8 : 4;
    return part(length == UINT32_MAX ? read<uint64_t>() : length);
  }

  // Throws "SECTION WHY".
  [[noreturn]] void fail(const char* why) const;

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

  const char* section_;
  const char* next_;
  const char* end_;
};

}  // namespace tally
