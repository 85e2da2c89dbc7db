#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>
#include <string_view>

namespace tally::freestanding {

// A string built from pieces. What does not fit is dropped.
template <size_t capacity>
class FixedText {
public:
  FixedText& operator<<(std::string_view piece) {
    const size_t size = std::min(piece.size(), capacity - 1 - size_);
    std::copy_n(piece.data(), size, letters_ + size_);
    return cut_to(size_ + size);
  }
  FixedText& operator<<(uint64_t number) { return add_digits(number, 10, 1); }
  FixedText& hex(uint64_t number, size_t width) { return add_digits(number, 16, width); }

  FixedText& cut_to(size_t size) {
    letters_[size_ = size] = '\0';
    return *this;
  }
  FixedText& clear() { return cut_to(0); }

  std::string_view view() const { return {letters_, size_}; }
  const char* c_str() const { return letters_; }
  size_t size() const { return size_; }

private:
  FixedText& add_digits(uint64_t number, unsigned base, size_t width) {
    char digits[20];
    char* const end = digits + sizeof digits;
    char* first = end;
    for (; number != 0 || first > end - width; number /= base) {
      *--first = "0123456789abcdef"[number % base];
    }
    return *this << std::string_view(first, static_cast<size_t>(end - first));
  }

  char letters_[capacity] = {};
  size_t size_ = 0;
};

using Text = FixedText<256>;
// For a path and some words about it.
using LongText = FixedText<PATH_MAX + 256>;

// Copies a string, cut to fit.
inline void copy_text(char* to, size_t capacity, std::string_view from) {
  *std::copy_n(from.data(), std::min(from.size(), capacity - 1), to) = '\0';
}

// What follows the prefix, or null.
inline const char* after_prefix(const char* text, std::string_view prefix) {
  for (const char letter : prefix) {
    if (*text++ != letter) return nullptr;
  }
  return text;
}

inline bool same_text(std::string_view first, std::string_view second) { return first == second; }

// What follows the last slash.
inline const char* last_name(const char* path) {
  return path + (std::string_view(path).rfind('/') + 1);
}

// Reads the digits at the start of the text, and moves past them.
inline uint64_t take_number(const char*& text, unsigned base = 10) {
  for (uint64_t number = 0;; ++text) {
    const unsigned digit = *text >= 'a' ? *text - 'a' + 10 : *text <= '9' ? *text - '0' : base;
    if (digit >= base) return number;
    number = number * base + digit;
  }
}

}  // namespace tally::freestanding
