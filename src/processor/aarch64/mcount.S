// The entry points of `tally cc -pg`. runtime/compiled/calls/arc_table.h has the layout.

#include "processor/aarch64/entries.inc"

#define ARC_BUCKET_BITS 16

thread_slot __tally_calls

// Counts a call in the thread's ArcTable. Compilers call it as any other function. GCC passes the
// profiled function's return address and older clangs do not, so that comes from its frame.
function _mcount
  mov x1, x30
  .cfi_register x30, x1
  ldr x30, [x29, #8]
  hint #7  // xpaclri
  mov x0, x30
  mov x30, x1
  .cfi_restore x30
  adrp x2, __tally_calls_slot
  ldr x2, [x2, #:lo12:__tally_calls_slot]
  mrs x3, tpidr_el0
  ldr x2, [x3, x2]
  cbz x2, 3f
  add x3, x0, x1, lsl #1
  ubfx x3, x3, #2, #ARC_BUCKET_BITS
  ldr x2, [x2, x3, lsl #3]
1:
  cbz x2, 3f
  ldp x3, x4, [x2]
  cmp x3, x0
  ccmp x4, x1, #0, eq
  b.ne 2f
  ldr x3, [x2, #16]
  add x3, x3, #1
  str x3, [x2, #16]
  ret
2:
  ldr x2, [x2, #24]
  b 1b
3:
  b __tally_calls_new_arc
end_function _mcount

// Stands for the callers in other modules. gprof drops an arc that starts in no function.
function called_from_outside
  brk #1
  .p2align 4
end_function called_from_outside

// The handler of SIGPROF. What follows the jump lets another module's copy of the runtime, which
// sees only this address, join the timer.
function __tally_calls_tick
  b __tally_calls_on_tick
  .balign 16
  .ascii "tally-pg"
  .quad __tally_calls_sampler - __tally_calls_tick
end_function __tally_calls_tick
