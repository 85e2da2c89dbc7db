// Assembler macros for the runtimes' entry points.

#include "processor/x86_64/in_process.h"

// Opens a function that only its own module sees.
.macro function name
  .text
  .p2align 4
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .cfi_startproc
.endm

.macro end_function name
  .cfi_endproc
  .size \name, . - \name
.endm

// Defines \name\()_slot, the offset from %fs of a word that each thread has for itself, and
// \name\()_probe; see runtime/compiled/common/thread_slot.h.
.macro thread_slot name
  .section .tbss, "awT", @nobits
  .balign 8
  .type \name\()_word, @tls_object
\name\()_word:
  .zero 8

  .data
  .balign 8
  .globl \name\()_slot
  .hidden \name\()_slot
\name\()_slot:
  .quad TALLY_UNUSED_THREAD_WORD

function \name\()_probe
  push %rbx
  .cfi_adjust_cfa_offset 8
  .cfi_offset %rbx, -16
  lea \name\()_word@tlsdesc(%rip), %rax
  mov %rax, %rbx
  call *\name\()_word@tlscall(%rax)
  mov %rbx, %rdx
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
end_function \name\()_probe
.endm

// Calls \callee(%r10, %r11) and leaves its result in %r11. It keeps all other registers, since
// the callee is compiled without vector ones, and takes any alignment of the stack.
.macro call_keeping_registers callee
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  and $-16, %rsp
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10
    push %\register
  .endr
  mov %r10, %rdi
  mov %r11, %rsi
  call \callee
  mov %rax, %r11
  .irp register, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
  .endr
  leave
  .cfi_def_cfa_register %rsp
  .cfi_adjust_cfa_offset -8
  .cfi_restore %rbp
.endm

  .section .note.GNU-stack, "", @progbits
