// Assembler macros for the runtimes' entry points.

#include "processor/aarch64/in_process.h"

// Opens a function that only its own module sees.
.macro function name
  .text
  .p2align 4
  .globl \name
  .hidden \name
  .type \name, %function
\name:
  .cfi_startproc
  hint #34  // bti c
.endm

.macro end_function name
  .cfi_endproc
  .size \name, . - \name
.endm

.macro open_frame size
  stp x29, x30, [sp, #-\size]!
  .cfi_def_cfa_offset \size
  .cfi_offset x29, -\size
  .cfi_offset x30, 8 - \size
  mov x29, sp
.endm

.macro close_frame size
  ldp x29, x30, [sp], #\size
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
.endm

// Defines \name\()_slot, the offset from the thread pointer of a word that each thread has for
// itself, and \name\()_probe; see runtime/compiled/common/thread_slot.h.
.macro thread_slot name
  .section .tbss, "awT", %nobits
  .balign 8
  .type \name\()_word, %tls_object
\name\()_word:
  .zero 8

  .data
  .balign 8
  .globl \name\()_slot
  .hidden \name\()_slot
\name\()_slot:
  .quad TALLY_UNUSED_THREAD_WORD

function \name\()_probe
  open_frame 16
  adrp x0, :tlsdesc:\name\()_word
  ldr x1, [x0, #:tlsdesc_lo12:\name\()_word]
  add x0, x0, #:tlsdesc_lo12:\name\()_word
  mov x2, x0
  .tlsdesccall \name\()_word
  blr x1
  mov x1, x2
  close_frame 16
  ret
end_function \name\()_probe
.endm

  .section .note.GNU-stack, "", %progbits
