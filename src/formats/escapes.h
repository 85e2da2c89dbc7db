#pragma once

// The foreign formats have no quoting, so a byte that one of them cannot hold is written as \xNN.

#include <string>
#include <string_view>

namespace tally {

// Escapes control characters, blanks at either end, text that is not UTF-8, and the bytes in
// `reserved`, which may be any of: space ; # ( '
std::string escaped(std::string_view name, std::string_view reserved = {});

// The way back. Sequences that `escaped` never writes, such as systemd's \x2d, stay as they are.
std::string unescaped(std::string_view text);

}  // namespace tally
