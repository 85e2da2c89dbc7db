#pragma once

#include <cstdint>
#include <optional>

#include "unwind/cursor.h"
#include "unwind/registers.h"

namespace tally::unwind {

// The value of the DWARF expression at `code`, which starts with its length. `initial` is pushed
// first, if given. Signal frames, the PLT and realigned stacks are described this way.
std::optional<uint64_t> evaluate(Cursor code, const Registers& registers, StackMemory& memory,
                                 std::optional<uint64_t> initial);

}  // namespace tally::unwind
