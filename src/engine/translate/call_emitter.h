#pragma once

// The code for calls, returns and indirect branches.
//
// The program's stack holds its own return addresses, but each call is still a real call and each
// return a real return, so that the processor predicts them. A call site passes the program's
// return address in r11; the callee's entry swaps it for the real one, which it keeps in the frame.
// A return goes to that continuation, which checks that the address and stack pointer are the ones
// it expects, and otherwise lets the engine work out what happened.
//
// Between a call site and the callee's entry: rax is the top frame, with the program's rax spilled,
// and the frame after it has `arc` and `start` filled in.

#include "engine/translate/code_store.h"

namespace tally::engine {

struct CallSite {
  uint64_t return_address = 0;
  Slot arc = 0;       // 0 if it varies, and is in the frame
  Slot function = 0;  // likewise
};

void emit_call_routines();

// Expects rax spilled. Leaves the state that a callee's entry expects.
void emit_call_setup(x86::Assembler& a, const CallSite& call);
void emit_called_entry(x86::Assembler& a, Slot function, bool is_counting, bool are_flags_live);

// Expects rax and the flags spilled, and the return address popped to Thread::target.
void emit_return(x86::Assembler& a);
// Goes right after the call instruction. Returns the place of its guard's distance.
CodeOffset emit_continuation(x86::Assembler& a, const CallSite& call, bool are_flags_live);

// These expect rax, rcx and the flags spilled; the first two also the target in rcx.
void emit_edge_lookup(x86::Assembler& a, const IndirectSite& site, bool is_call);
CodeOffset emit_edge_guard(x86::Assembler& a, uint64_t target, const uint8_t* on_mismatch);
void emit_tail_call(x86::Assembler& a, Slot arc, bool is_counting);

}  // namespace tally::engine
