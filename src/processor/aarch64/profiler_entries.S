// What libprofiler cannot write in C++.

#include "processor/aarch64/entries.inc"

// void tally_profiler_call_on_stack(void* context, void (*work)(void*), void* top)
function tally_profiler_call_on_stack
  open_frame 16
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  close_frame 16
  ret
end_function tally_profiler_call_on_stack

// The signal handler. It calls tally_profiler_on_tick, and marks the return from the signal as a
// system call of tally's own.
function tally_profiler_handler
  open_frame 16
  bl tally_profiler_on_tick
  close_frame 16
  mov x5, #(TALLY_OWN_CALL_MARK & 0xffff)
  movk x5, #(TALLY_OWN_CALL_MARK >> 16), lsl #16
  ret
end_function tally_profiler_handler
