#pragma once

#include <cstdint>
#include <string_view>

namespace tally {

constexpr size_t longest_prologue = 160;

// How far the function that starts with `code` lowers the stack pointer before it first branches.
uint64_t fixed_frame_size(std::string_view code);

}  // namespace tally
