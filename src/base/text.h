#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tally {

// Replaces the bytes that are not UTF-8 by U+FFFD.
std::string valid_utf8(std::string_view text);

// The same, and safe for a terminal: control characters become \xNN.
std::string printable(std::string_view text);

std::string_view trim(std::string_view text);
// The text of a field that is padded with NULs, or ends in one.
inline std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }
std::vector<std::string_view> split(std::string_view text, char separator);
// Removes and returns the first word; empty at the end.
std::string_view take_word(std::string_view& text);

// "L1-dcache (loads)" becomes "l1_dcache_loads".
std::string snake_case(std::string_view text);

// "1,234,567".
std::string with_commas(uint64_t number);

// The whole of `text` as a number, or nothing.
std::optional<uint64_t> parse_unsigned(std::string_view text, int base = 10);

// Shell-style matching of the whole name, with *, ? and [...].
bool matches_glob(const std::string& pattern, const std::string& name);

// What follows the last slash.
std::string_view base_name(std::string_view path);

// The lines of a text file, without a byte-order mark or line endings (LF or CRLF).
// Failures read "out.folded:12: missing count".
class LineReader {
public:
  LineReader(std::string_view file, std::string_view text);

  std::optional<std::string_view> next();
  size_t line_number() const { return line_number_; }
  [[noreturn]] void fail(std::string_view why) const;

private:
  std::string_view file_;
  std::string_view rest_;
  size_t line_number_ = 0;
};

}  // namespace tally
