#include "toolchain/assembler/directives.h"

#include <algorithm>
#include <charconv>

namespace tally {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

bool is_symbol_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '.' || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

template <typename Predicate>
std::string_view take_while(std::string_view& text, Predicate belongs) {
  const std::string_view taken =
      text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

char take_escape(std::string_view& text) {
  unsigned code = 0;
  const char* end = std::from_chars(text.begin(), text.substr(0, 3).end(), code, 8).ptr;
  if (end != text.begin()) {
    text.remove_prefix(end - text.begin());
    return static_cast<char>(code);
  }
  const char letter = text.front();
  text.remove_prefix(1);
  const size_t known = std::string_view("bfnrt").find(letter);
  return known == std::string_view::npos ? letter : "\b\f\n\r\t"[known];
}

}  // namespace

Statement Statement::of(std::string_view line) {
  take_while(line, is_blank);
  const std::string_view word = take_while(line, [](char c) { return !is_blank(c); });
  take_while(line, is_blank);
  return {word, line};
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view take_symbol(std::string_view& text) {
  take_while(text, [](char c) { return is_blank(c) || c == '"' || c == '('; });
  return take_while(text, is_symbol_character);
}

uint64_t take_number(std::string_view& text) {
  take_while(text, is_blank);
  const bool is_hex = text.starts_with("0x");
  if (is_hex) text.remove_prefix(2);
  uint64_t number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number, is_hex ? 16 : 10).ptr;
  text.remove_prefix(end - text.begin());
  return number;
}

std::string take_string(std::string_view& text) {
  take_while(text, is_blank);
  std::string string;
  if (!text.starts_with('"')) return string;
  for (text.remove_prefix(1); !text.empty();) {
    const char c = text.front();
    text.remove_prefix(1);
    if (c == '"') break;
    string += c == '\\' && !text.empty() ? take_escape(text) : c;
  }
  return string;
}

Difference Difference::of(std::string_view operands) {
  const std::string_view left = take_symbol(operands);
  if (!operands.starts_with('-')) return {left, {}};
  operands.remove_prefix(1);
  return {left, take_symbol(operands)};
}

std::string quoted_for_assembler(std::string_view bytes) {
  std::string text = "\"";
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~' && c != '"' && c != '\\') {
      text += c;
    } else {
      text += '\\';
      for (const int shift : {6, 3, 0}) text += static_cast<char>('0' + ((byte >> shift) & 7));
    }
  }
  return text + '"';
}

}  // namespace tally
