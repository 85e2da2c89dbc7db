// What libprofiler cannot write in C++.

#include "processor/x86_64/in_process.h"
#include "processor/x86_64/entries.inc"

// void tally_profiler_call_on_stack(void* context, void (*work)(void*), void* top)
function tally_profiler_call_on_stack
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
end_function tally_profiler_call_on_stack

// The signal handler. It calls tally_profiler_on_tick, and marks the return from the signal as a
// system call of tally's own.
function tally_profiler_handler
  push %rax
  .cfi_adjust_cfa_offset 8
  call tally_profiler_on_tick
  pop %rax
  .cfi_adjust_cfa_offset -8
  mov $TALLY_OWN_CALL_MARK, %r9d
  ret
end_function tally_profiler_handler
