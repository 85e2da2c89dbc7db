#pragma once

#include <string>
#include <string_view>

namespace tally {

// The path of this program, or nothing without /proc. Under qemu-user, `stat` would take
// /proc/self/exe itself for the emulator.
std::string own_executable();

std::string_view version();

// The absolute path of a part of this copy of tally, such as "libexec/tally/tally-engine".
// Throws if it is missing.
std::string installed_path(std::string_view relative_to_prefix);

}  // namespace tally
