#include "symbols/legacy_rust.h"

#include <utf8.h>

#include <algorithm>
#include <iterator>

#include "base/text.h"

namespace tally {
namespace {

// `code` is what stands between two dollar signs.
bool append_escaped(std::string& name, std::string_view code) {
  constexpr std::pair<std::string_view, char> signs[] = {{"SP", '@'}, {"BP", '*'}, {"RF", '&'},
                                                         {"LT", '<'}, {"GT", '>'}, {"LP", '('},
                                                         {"RP", ')'}, {"C", ','}};
  for (const auto& [escape, sign] : signs) {
    if (code != escape) continue;
    name += sign;
    return true;
  }
  const uint64_t point = code.starts_with('u') ? parse_unsigned(code.substr(1), 16).value_or(0) : 0;
  if (point < ' ' || point > 0x10ffff) return false;
  utf8::unchecked::append(static_cast<uint32_t>(point), std::back_inserter(name));
  return true;
}

void append_unescaped(std::string& name, std::string_view part) {
  if (part.starts_with("_$")) part.remove_prefix(1);
  while (!part.empty()) {
    size_t size = 1;
    const size_t closing = part[0] == '$' ? part.substr(0, 10).find('$', 1) : part.npos;
    if (closing != part.npos && append_escaped(name, part.substr(1, closing - 1))) {
      size = closing + 1;
    } else if (part.starts_with("..")) {
      name += "::";
      size = 2;
    } else {
      name += part.starts_with(".$GT$") ? '-' : part[0];
    }
    part.remove_prefix(size);
  }
}

// A real one has at least five different digits, which a C++ name of that form is unlikely to.
bool is_rust_hash(std::string_view part) {
  constexpr std::string_view digits = "0123456789abcdef";
  const auto is_used = [&](char digit) { return part.find(digit) != part.npos; };
  return part.size() == 17 && part[0] == 'h' && part.find_first_not_of(digits, 1) == part.npos &&
         std::ranges::count_if(digits, is_used) >= 5;
}

}  // namespace

std::optional<std::string> demangle_legacy_rust(std::string_view symbol) {
  if (!symbol.starts_with("_ZN") || symbol.find("17h") == symbol.npos) return std::nullopt;
  std::string name;
  for (std::string_view rest = symbol.substr(3);;) {
    const size_t digits = rest.find_first_not_of("0123456789");
    const std::optional<uint64_t> size = parse_unsigned(rest.substr(0, digits));
    if (!size || digits == rest.npos || *size > rest.size() - digits) return std::nullopt;
    const std::string_view part = rest.substr(digits, *size);
    rest.remove_prefix(digits + *size);
    if (rest == "E" || rest.starts_with("E.")) {
      return is_rust_hash(part) && !name.empty() ? std::optional(name) : std::nullopt;
    }
    if (!name.empty()) name += "::";
    append_unescaped(name, part);
  }
}

}  // namespace tally
