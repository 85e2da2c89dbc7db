#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "freestanding/byte_cursor.h"

namespace tally {

// A cursor whose failures throw, and read "gmon.out: offset 4096: truncated arc".
class Reader : public ByteCursor<Reader> {
public:
  Reader(std::string_view file, std::string_view bytes, size_t start_in_file = 0)
      : ByteCursor(bytes.data(), bytes.size()),
        file_(file),
        end_in_file_(start_in_file + bytes.size()) {}

  size_t offset() const { return end_in_file_ - remaining(); }

  std::string_view take(size_t size, std::string_view what = "data") {
    skip(size, what);
    return {next_ - size, size};
  }

  // A reader of just the next `size` bytes.
  Reader part(size_t size, std::string_view what = "data") {
    const size_t start = offset();
    return {file_, take(size, what), start};
  }

  // A reader of what follows the next `size` bytes. This one stays where it is.
  Reader after(size_t size) const {
    Reader rest = *this;
    rest.skip(size);
    return rest;
  }

  // Up to a NUL, which is passed too.
  std::string_view string() {
    const size_t size = std::string_view(next_, remaining()).find('\0');
    if (size == std::string_view::npos) overrun("string");
    return take(size + 1).substr(0, size);
  }

  // A little-endian number of up to eight bytes.
  uint64_t number(size_t size) {
    if (size == sizeof(uint32_t)) return read<uint32_t>();
    uint64_t value = 0;
    if (size > sizeof value) fail("a number is too wide");
    take(size).copy(reinterpret_cast<char*>(&value), size);
    return value;
  }

  [[noreturn, gnu::cold]] void fail(std::string_view why) const {
    tally::fail("{}: offset {}: {}", file_, offset(), why);
  }
  [[noreturn, gnu::cold]] void overrun(std::string_view what) const {
    fail("truncated " + std::string(what));
  }

private:
  std::string_view file_;
  size_t end_in_file_;
};

}  // namespace tally
