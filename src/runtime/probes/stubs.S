// The ways into and out of the probe library. They keep every register, since a caller may know
// which ones its callee leaves alone. The library uses no vector registers, so it needs neither to
// save them nor to align the stack.

#include "runtime/probes/stubs.h"

.macro routine name
  .globl \name
  .hidden \name
  .type \name, @function
  .p2align 4
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

#define SAVED 72

.macro save
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .cfi_adjust_cfa_offset 8
  .endr
.endm

// Leaves the flags alone.
.macro restore
  .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
  .endr
.endm

  .text

// The stack holds the function's body, the probe's number and the return address.
// A stub makes the call again, in the same slot, so that the processor predicts both returns.
routine tally_probe_enter
  .cfi_def_cfa_offset 24
  save
  mov %rsp, %rdx
  mov SAVED + 8(%rsp), %edi
  lea SAVED + 16(%rsp), %rsi
  call tally_probe_on_enter
  mov %rax, SAVED + 8(%rsp)
  test %rax, %rax
  restore
  jz 1f
  add $24, %rsp
  .cfi_def_cfa_offset 0
  jmp *-16(%rsp)
1:
  .cfi_def_cfa_offset 24
  add $16, %rsp
  .cfi_def_cfa_offset 8
  jmp *-16(%rsp)
end tally_probe_enter

routine tally_probe_leave
  save
  lea SAVED(%rsp), %rdi
  call tally_probe_on_return
  restore
  ret
end tally_probe_leave

routine tally_probe_reveal
  pushfq
  .cfi_adjust_cfa_offset 8
  save
  lea SAVED + 16(%rsp), %rdi
  call tally_probe_on_reveal
  restore
  popfq
  .cfi_adjust_cfa_offset -8
  ret
end tally_probe_reveal

routine tally_probe_empty_function
  push $5  // meter::calibration_probe
  .cfi_adjust_cfa_offset 8
  lea 1f(%rip), %rax
  push %rax
  .cfi_adjust_cfa_offset 8
  jmp tally_probe_enter
1:
  .cfi_def_cfa_offset 8
  ret
end tally_probe_empty_function

// The compiler may call these two, and the C library's may be probed.
routine memcpy
  mov %rdi, %rax
  mov %rdx, %rcx
  rep movsb
  ret
end memcpy

routine memset
  mov %rdi, %r8
  mov %esi, %eax
  mov %rdx, %rcx
  rep stosb
  mov %r8, %rax
  ret
end memset

// To an unwinder a stub is a frame of no size, whose return address is the operand of its push.
// libgcc tells frames apart by their CFA, so the stub's is one that no real frame has.
routine tally_probe_stubs
  .cfi_def_cfa_offset 4
  // DW_CFA_val_expression rsp: rsp + (rip % 16 >= 10 ? 8 : 0), for the push.
  .cfi_escape 0x16, 7, 11,  0x77, 0,  0x80, 0, 0x3f, 0x1a, 0x3a, 0x2a, 0x33, 0x24, 0x22
  // DW_CFA_expression rip: with S = rip & -16, at S + 10 + the four bytes at S + 6.
  .cfi_escape 0x10, 16, 13,  0x80, 0, 0x09, 0xf0, 0x1a,  0x12, 0x23, 6, 0x94, 4,  0x22, 0x23, 10
  .set index, 0
  .rept TALLY_STUB_COUNT
    call *-24(%rsp)
    push tally_probe_return_addresses + 8 * index(%rip)
    .byte 0xe9  // a jmp that is never short
    .long tally_probe_leave - . - 4
    int3
    .set index, index + 1
  .endr
end tally_probe_stubs

  .bss
  .globl tally_probe_return_addresses
  .hidden tally_probe_return_addresses
  .p2align 12
tally_probe_return_addresses:
  .zero 8 * TALLY_STUB_COUNT

  .section .note.GNU-stack, "", @progbits
