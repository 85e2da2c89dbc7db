#pragma once

// The code that opens and closes frames.
//
// The program's stack holds its own return addresses. Each frame is still made by a real call and
// ended by a real return, so that the processor predicts them, but on the shadow stack: for that
// moment, rsp and the top register change places. A return goes to the code after the call, its
// continuation, which checks that the program's stack pointer and return address are the ones that
// it expects, and otherwise lets the engine work out what happened.
//
// None of this may have a register lent, and all but the return changes the flags.

#include "engine/translate/code_store.h"
#include "engine/translate/places.h"

namespace tally::engine {

void emit_call_routines();

// Gives inlined calls their frames. Their continuations lead to exits like `onward`.
void emit_late_frames(x86::Assembler& a, InlinedId innermost, Mode mode, const Exit& onward);
void emit_tail_call(x86::Assembler& a, Slot arc, Mode mode);

// A call is these four, in this order, with a call instruction after the first. That leads to the
// third, and from there to the callee. The second returns the place of its guard.
void emit_frame(x86::Assembler& a, Slot arc, Mode mode);
CodeOffset emit_continuation(x86::Assembler& a, Slot arc, uint64_t return_address, Mode mode,
                             bool are_flags_live);
void emit_called_entry(x86::Assembler& a, Mode mode);
void emit_return(x86::Assembler& a, Mode mode);

// The call instruction for a callee whose translation is yet to be chosen.
void emit_call_exit(x86::Assembler& a, Exit exit, Mode mode);
// All that follows the frame, for a callee whose code comes next.
void emit_call_ahead(x86::Assembler& a, Slot arc, uint64_t return_address, Mode mode,
                     const Exit& onward);

// The exit from a continuation to its return address.
Exit exit_to(uint64_t return_address, Exit onward);

}  // namespace tally::engine
