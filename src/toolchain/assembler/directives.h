#pragma once

// The lexical side of the assembly that GCC and clang write.

#include <cstdint>
#include <string>
#include <string_view>

namespace tally {

// One line, split at the first white space.
struct Statement {
  std::string_view word;
  std::string_view operands;

  static Statement of(std::string_view line);
  bool is_label() const { return word.ends_with(':'); }
  std::string_view label() const { return word.substr(0, word.size() - 1); }
};

// Each of these removes what it returns from the front of `text`.
std::string_view take_line(std::string_view& text);
std::string_view take_symbol(std::string_view& text);
uint64_t take_number(std::string_view& text);
// The next quoted string, with its escapes undone; empty if there is none.
std::string take_string(std::string_view& text);

// The two symbols of "A-B". The second is empty for a lone "A".
struct Difference {
  std::string_view left;
  std::string_view right;

  static Difference of(std::string_view operands);
};

// `bytes` as the operand of .ascii.
std::string quoted_for_assembler(std::string_view bytes);

}  // namespace tally
