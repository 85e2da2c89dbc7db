// The entry points of `tally cc -pg`. runtime/compiled/calls/arc_table.h has the layout.

#include "processor/x86_64/entries.inc"

#define ARC_BUCKET_BITS 16

thread_slot __tally_calls

// Counts a call in the thread's ArcTable. \caller is where its return address is. It changes only
// %r11 and the flags. The red zone is free here, since the profiled function has just made a call.
.macro count_call name, caller
function \name
  mov __tally_calls_slot(%rip), %r11
  mov %r10, -8(%rsp)
  mov %fs:(%r11), %r11
  mov %rax, -16(%rsp)
  mov \caller, %r10
  test %r11, %r11
  jz 3f
  mov (%rsp), %rax
  lea (%r10, %rax, 2), %eax
  and $((1 << ARC_BUCKET_BITS) - 1) << 2, %eax
  mov (%r11, %rax, 2), %r11
  mov (%rsp), %rax
1:
  test %r11, %r11
  jz 3f
  cmp %r10, (%r11)
  jne 2f
  cmp %rax, 8(%r11)
  jne 2f
  incq 16(%r11)
  mov -8(%rsp), %r10
  mov -16(%rsp), %rax
  ret
2:
  mov 24(%r11), %r11
  jmp 1b
3:
  mov (%rsp), %r11
  mov -16(%rsp), %rax
  sub $8, %rsp  // keeps the saved %r10
  .cfi_adjust_cfa_offset 8
  call_keeping_registers __tally_calls_new_arc
  pop %r10
  .cfi_adjust_cfa_offset -8
  ret
end_function \name
.endm

count_call mcount, 8(%rbp)
count_call __fentry__, 8(%rsp)

// Stands for the callers in other modules. gprof drops an arc that starts in no function.
function called_from_outside
  ud2
  .p2align 4
end_function called_from_outside

// The handler of SIGPROF. What follows the jump lets another module's copy of the runtime, which
// sees only this address, join the timer.
function __tally_calls_tick
  endbr64
  jmp __tally_calls_on_tick
  .balign 16
  .ascii "tally-pg"
  .quad __tally_calls_sampler - __tally_calls_tick
end_function __tally_calls_tick
