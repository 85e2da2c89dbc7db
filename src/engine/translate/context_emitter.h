#pragma once

// The code that keeps a thread's calling context, for --stacks. All of it changes the flags, and
// expects the ticks in their register and up to date.

#include "engine/translate/places.h"

namespace tally::engine {

// `saved`, if given, gets the context that the call is made in.
void emit_enter_context(x86::Assembler& a, Slot key, const x86::Mem* saved);
void emit_leave_context(x86::Assembler& a, const x86::Mem& saved);

}  // namespace tally::engine
