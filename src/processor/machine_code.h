#pragma once

// What tally recognises in machine code. `code` starts at `address`, and may end anywhere.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "processor/processor.h"

namespace tally::processor {

// Whether it is the code to which a signal handler returns.
bool starts_with_signal_return(std::string_view code);

// Whether the code seems to hold a long conditional jump to somewhere from `first` up to `end`.
bool has_branch_into(std::string_view code, uint64_t address, uint64_t first, uint64_t end);

// A stub of the PLT jumps through a slot, or gives the index of a relocation to the lazy binder.
struct StubTarget {
  std::optional<uint64_t> slot;
  std::optional<uint32_t> index;
};
StubTarget target_of_stub(std::string_view code, uint64_t address);
// Of each stub in the section that starts with `code`. Not every linker sets sh_entsize.
size_t size_of_stubs(std::string_view code);

enum class SlotRelocation : uint8_t { none, by_symbol, by_resolver };
SlotRelocation kind_of_relocation(uint32_t type);

// How far the function that starts with `code` lowers the stack pointer before it first branches.
uint64_t fixed_frame_size(std::string_view code);
constexpr size_t longest_prologue = 160;

// The frame of a function that has no unwind table, as of its next instruction, `address`. It is
// found by following the code to a return. A call that never returns can mislead it, so check that
// the frame ends in a return address. `code_at` gives some bytes from an address on.
std::optional<FrameShape> infer_frame(uint64_t address,
                                      const std::function<std::string(uint64_t)>& code_at);

}  // namespace tally::processor
