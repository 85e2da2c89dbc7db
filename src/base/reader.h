#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/error.h"

namespace tally {

// A cursor over untrusted bytes. Failures read "gmon.out: offset 4096: truncated arc".
class Reader {
public:
  Reader(std::string_view file, std::string_view bytes, size_t start_in_file = 0)
      : file_(file), bytes_(bytes), start_in_file_(start_in_file) {}

  size_t offset() const { return start_in_file_ + offset_; }
  size_t remaining() const { return bytes_.size() - offset_; }
  bool at_end() const { return remaining() == 0; }

  std::string_view take(size_t size, std::string_view what) {
    if (size > remaining()) fail("truncated " + std::string(what));
    return bytes_.substr(std::exchange(offset_, offset_ + size), size);
  }

  // A reader of just the next `size` bytes.
  Reader part(size_t size, std::string_view what) {
    const size_t start = offset();
    return {file_, take(size, what), start};
  }

  // Reads in host byte order.
  template <typename T>
  T read(std::string_view what) {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(&value, take(sizeof value, what).data(), sizeof value);
    return value;
  }

  [[noreturn]] void fail(std::string_view why) const {
    tally::fail("{}: offset {}: {}", file_, offset(), why);
  }

private:
  std::string_view file_;
  std::string_view bytes_;
  size_t start_in_file_;
  size_t offset_ = 0;
};

}  // namespace tally
