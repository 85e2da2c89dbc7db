#pragma once

// What the code of tally's own processor says of its frames. `code` may end anywhere.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "processor/processor.h"

namespace tally::processor {

// How far the function that starts with `code` lowers the stack pointer before it first branches.
uint64_t fixed_frame_size(std::string_view code);
constexpr size_t longest_prologue = 160;

// The frame of a function that has no unwind table, as of its next instruction, `address`. It is
// found by following the code to a return. A call that never returns can mislead it, so check that
// the frame ends in a return address. `code_at` gives some bytes from an address on.
std::optional<FrameShape> infer_frame(uint64_t address,
                                      const std::function<std::string(uint64_t)>& code_at);

}  // namespace tally::processor
