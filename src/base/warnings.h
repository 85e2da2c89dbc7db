#pragma once

#include <functional>
#include <string>

namespace tally {

// Library code does not print. What goes wrong without stopping it, it hands to a function that
// its caller gives, as one line that names the thing and the cause.
using WarningHandler = std::function<void(const std::string&)>;

}  // namespace tally
