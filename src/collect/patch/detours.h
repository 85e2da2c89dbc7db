#pragma once

// Which instructions of a function to move aside. A detour is a run of them whose first five bytes
// become a jump to a copy. The function's entry needs one. So does each branch into the middle of
// another detour or back to the entry, so that its copy can lead to the target's copy.

#include <vector>

#include "collect/patch/function_code.h"

namespace tally {

struct MovedInstruction : CodeInstruction {
  bool loads_return_address = false;  // the copy must see past the probe's stub
};

using Detour = std::vector<MovedInstruction>;

struct FunctionBody {
  uint64_t entry = 0;
  // Sorted by address, with its cold parts and the padding after them.
  std::vector<CodeInstruction> code;
  std::vector<uint64_t> return_address_loads;
};

// The jump to make room for at the entry; its value is its size. A short one leads to an island:
// a long one in padding nearby.
enum class EntryJump : uint8_t { none = 0, short_jump = 2, long_jump = 5 };

// The entry's detour is the first. Throws an Error with the reason if there is no safe way. The
// caller must see to it that no other function jumps into the middle of a detour.
std::vector<Detour> plan_detours(const FunctionBody& function, EntryJump jump);

}  // namespace tally
