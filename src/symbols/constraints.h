#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tally {

// Clang 18 and GCC 14 began to write a template's constraints into its symbol, and libiberty may be
// too old for them. Returns a symbol for the same name without them, and with "..." for the
// template arguments from the first constraint on. Its parameters mean nothing. Returns nothing if
// the symbol is malformed.
std::optional<std::string> without_constraints(std::string_view symbol);

}  // namespace tally
