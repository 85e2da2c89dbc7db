#include "formats/escapes.h"

#include <fmt/core.h>

#include <optional>

#include "base/text.h"

namespace tally {
namespace {

constexpr size_t escape_size = 4;

bool is_control_byte(unsigned char byte) { return byte < ' ' || byte == 0x7f; }

std::optional<char> escape_at_start(std::string_view text) {
  if (text.size() < escape_size || !text.starts_with("\\x")) return std::nullopt;
  const std::optional<uint64_t> code = parse_unsigned(text.substr(2, 2), 16);
  if (!code) return std::nullopt;
  const char byte = static_cast<char>(*code);
  const bool is_ours = is_control_byte(byte) || *code >= 0x80 ||
                       std::string_view(" ;#('\\").find(byte) != std::string_view::npos;
  return is_ours ? std::optional(byte) : std::nullopt;
}

}  // namespace

std::string escaped(std::string_view name, std::string_view reserved) {
  const bool is_plain_text = printable(name) == name && !name.starts_with("\ufeff");
  std::string text;
  for (size_t at = 0; at < name.size(); ++at) {
    const unsigned char byte = name[at];
    const bool is_blank_end = byte == ' ' && (at == 0 || at + 1 == name.size());
    if (is_control_byte(byte) || (byte >= 0x80 && !is_plain_text) || is_blank_end ||
        reserved.find(name[at]) != reserved.npos || escape_at_start(name.substr(at))) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += name[at];
    }
  }
  return text;
}

std::string unescaped(std::string_view text) {
  std::string name;
  while (!text.empty()) {
    const std::optional<char> byte = escape_at_start(text);
    name += byte.value_or(text[0]);
    text.remove_prefix(byte ? escape_size : 1);
  }
  return name;
}

}  // namespace tally
