// The ways into and out of the probe library. They keep every register, since a caller may know
// which ones its callee leaves alone. The library uses no vector registers, so it needs neither to
// save them nor to align the stack.

#include "processor/x86_64/entries.inc"
#include "runtime/probes/stubs.h"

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

// The stack holds the function's body, the probe's number and the return address.
// A stub makes the call again, in the same slot, so that the processor predicts both returns.
function tally_probe_enter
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
end_function tally_probe_enter

function tally_probe_leave
  save
  lea SAVED(%rsp), %rdi
  call tally_probe_on_return
  restore
  ret
end_function tally_probe_leave

function tally_probe_reveal
  pushfq
  .cfi_adjust_cfa_offset 8
  save
  lea SAVED + 16(%rsp), %rdi
  call tally_probe_on_reveal
  restore
  popfq
  .cfi_adjust_cfa_offset -8
  ret
end_function tally_probe_reveal

function tally_probe_empty_function
  push $7  // meter::calibration_probe
  .cfi_adjust_cfa_offset 8
  lea 1f(%rip), %rax
  push %rax
  .cfi_adjust_cfa_offset 8
  jmp tally_probe_enter
1:
  .cfi_def_cfa_offset 8
  ret
end_function tally_probe_empty_function

// To an unwinder a stub is a frame of no size, and that needs care: libgcc tells frames apart by
// their CFA, so it needs one that no real frame has, whereas libunwind takes the CFA for the stack
// pointer. So a stub unwinds in two steps. The first gives a false CFA beside the true stack
// pointer, and leads to the stub's entry in the table of return addresses. The second sees which of
// the two the unwinder has believed, and gives it the CFA that it needs.

// DWARF's numbers.
#define RSP 7
#define RIP 16
#define DEF_CFA_EXPRESSION 0x0f
#define EXPRESSION 0x10
#define VAL_EXPRESSION 0x16
#define VALUE_OF(register) 0x70 + register, 0
#define LITERAL(number) 0x30 + number
#define ROUND_DOWN(size) 0x09, 256 - size, 0x1a
#define ADD(number) 0x23, number
#define LOAD_4_BYTES 0x94, 4
#define DUP 0x12
#define AND 0x1a
#define MINUS 0x1c
#define TIMES 0x1e
#define PLUS 0x22
#define AT_LEAST 0x2a

// 11 bytes: rsp, and 8 more after the stub's push.
#define CALLERS_RSP \
  VALUE_OF(RSP), VALUE_OF(RIP), LITERAL(15), AND, LITERAL(10), AT_LEAST, LITERAL(8), TIMES, PLUS

function tally_probe_stubs
  .cfi_escape DEF_CFA_EXPRESSION, 13, CALLERS_RSP, ADD(2)
  .cfi_escape VAL_EXPRESSION, RSP, 11, CALLERS_RSP
  // The operand of the push, plus one since unwinders look just before a return address.
  .cfi_escape VAL_EXPRESSION, RIP, 13, \
    VALUE_OF(RIP), ROUND_DOWN(16), DUP, ADD(6), LOAD_4_BYTES, PLUS, ADD(11)
  .set index, 0
  .rept TALLY_STUB_COUNT
    call *-24(%rsp)
    push tally_probe_return_addresses + 8 * index(%rip)
    .byte 0xe9  // a jmp that is never short
    .long tally_probe_leave - . - 4
    int3
    .set index, index + 1
  .endr
end_function tally_probe_stubs

  .bss
  .globl tally_probe_return_addresses
  .hidden tally_probe_return_addresses
  .p2align 12
tally_probe_return_addresses:
  .cfi_startproc
  // rsp + 4 if rsp is true, or rsp - 2 if it is the false CFA.
  .cfi_escape DEF_CFA_EXPRESSION, 11, \
    VALUE_OF(RSP), ADD(4), VALUE_OF(RSP), LITERAL(2), AND, LITERAL(3), TIMES, MINUS
  .cfi_escape VAL_EXPRESSION, RSP, 5, VALUE_OF(RSP), ROUND_DOWN(8)
  .cfi_escape EXPRESSION, RIP, 5, VALUE_OF(RIP), ROUND_DOWN(8)
  .zero 8 * TALLY_STUB_COUNT
  .cfi_endproc
