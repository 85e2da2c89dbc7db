#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tally {

// The name in a symbol of Rust's older scheme, which looks like C++ with a hash for its last part;
// nothing for any other symbol. libiberty reads these too, but gives up at a letter beyond ASCII.
std::optional<std::string> demangle_legacy_rust(std::string_view symbol);

}  // namespace tally
