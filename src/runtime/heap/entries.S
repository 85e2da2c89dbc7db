// The ways into and out of the heap recorder. They keep every register, since a caller may know
// which ones its callee leaves alone. The recorder uses no vector registers, so it needs neither to
// save them nor to align the stack.

#include "processor/x86_64/entries.inc"

#define SAVED 80

// As SavedRegisters in calls.cpp.
.macro save
  .irp register, rbp, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi
    push %\register
  .endr
.endm

// Leaves the flags alone.
.macro restore
  .irp register, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax, rbp
    pop %\register
  .endr
.endm

// The process starts here, with the registers and the stack that its own entry point expects.
function tally_heap_start
  save
  call tally_heap_on_start
  restore
  jmp *tally_heap_start_block(%rip)
end_function tally_heap_start

// The stack holds the function's body, its hook and the return address. A call that is followed is
// made again in the same slot, so that its arguments stay in place and both returns are predicted.
function tally_heap_enter
  save
  mov %rsp, %rdx
  mov SAVED + 8(%rsp), %edi
  lea SAVED + 16(%rsp), %rsi
  call tally_heap_on_enter
  cmp $1, %eax  // Next::follow
  restore
  je 2f
  lea 16(%rsp), %rsp
  ja 1f
  jmp *-16(%rsp)
1:
  ret
2:
  add $24, %rsp
  call *-24(%rsp)
  .globl tally_heap_return
  .hidden tally_heap_return
tally_heap_return:
  sub $8, %rsp
  save
  mov %rsp, %rsi
  lea SAVED(%rsp), %rdi
  call tally_heap_on_return
  restore
  ret
end_function tally_heap_enter
