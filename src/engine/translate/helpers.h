#pragma once

// The engine's functions that translated code calls without leaving the cache. They keep every
// register but the status flags, run on the helper stack, and never take the EngineLock.

#include "engine/translate/code_store.h"

namespace tally::engine {

enum class Helper : uint8_t {
  enter_context,
  switch_context,
  fetch_miss,
  data_miss,
  repeated_string,
  gathered_access,
  masked_access,
  charged_access,
  enter_allocator,
  leave_allocator,
  count,
};

// Also emits the jump to leave_cache, which may be out of reach.
void emit_helper_table();
x86::Mem address_of_helper(Helper helper);
// The helper finds the running count in Thread::ticks.
void emit_helper_call(x86::Assembler& a, Helper helper);
// From a routine that has been called on the helper stack.
void emit_helper_jump(x86::Assembler& a, Helper helper);

}  // namespace tally::engine
