#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "unwind/walk.h"

namespace tally {

// /proc does not show the link register of a thread that sleeps on AArch64, and a function without
// a frame has its return address nowhere else. This finds it from the caller's own return address,
// which leads to the caller's code, whose unwind rule must then point back at that very word. Of
// several calls of `function` in the caller it gives the first.
std::optional<uint64_t> find_hidden_return(
    unwind::Target& target, const std::function<std::string(uint64_t, size_t)>& code_at,
    uint64_t function, uint64_t sp);

}  // namespace tally
