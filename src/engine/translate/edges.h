#pragma once

// The short pieces of code between a branch and its target that count one pair of them: each target
// of an indirect branch, and each tail call. Needs the EngineLock.

#include "engine/translate/code_store.h"

namespace tally::engine {

// For an exit of an indirect call or jump. `arc` is 0 for a jump that is no tail call.
void add_indirect_edge(const Exit& from, uint64_t target, Slot arc);
// The counter of a jump that is no tail call.
Slot jump_counter(uint64_t site, uint64_t target);

void link_tail_call(uint32_t exit, Slot arc);

}  // namespace tally::engine
