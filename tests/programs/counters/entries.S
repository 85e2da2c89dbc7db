// Functions whose first bytes are hard to patch.
.macro function name
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
.endm
.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

  .text
  .p2align 4
function fine_padded
  mov %edi, %eax
  ret
end fine_padded
  .p2align 4

function fine_loop_at_entry
  dec %edi
  jnz fine_loop_at_entry
  mov $7, %eax
  ret
end fine_loop_at_entry

function fine_loop_in_first_bytes
  xor %eax, %eax
1:
  add %edi, %eax
  .rept 20
  inc %eax
  .endr
  dec %edi
  jnz 1b
  ret
end fine_loop_in_first_bytes

function fine_branch_in_first_bytes
  test %edi, %edi
  jz 1f
  lea 3(%rdi), %eax
  ret
1:
  mov $9, %eax
  ret
end fine_branch_in_first_bytes

function fine_rip_relative
  addl $3, total(%rip)
  mov total(%rip), %eax
  ret
end fine_rip_relative

function fine_call_in_first_bytes
  push %rbx
  .cfi_adjust_cfa_offset 8
  call fine_padded
  pop %rbx
  .cfi_adjust_cfa_offset -8
  ret
end fine_call_in_first_bytes

function fine_indirect_call
  call *helper(%rip)
  ret
end fine_indirect_call

// Its caller keeps values in registers that any other callee might change.
function fine_keeps_registers
  .irp register, rcx, rdx, rsi, r8, r9, r10, r11
  mov %rdi, %\register
  .endr
  movq %rdi, %xmm15
  call fine_padded
  .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  add %\register, %rax
  .endr
  movq %xmm15, %rdx
  add %rdx, %rax
  ret
end fine_keeps_registers

// Too short for a long jump, with no padding after them but some nearby.
function fine_short
  mov %edi, %eax
  ret
end fine_short

function fine_early_call
  push %rax
  .cfi_adjust_cfa_offset 8
  call *%rsi
  pop %rdx
  .cfi_adjust_cfa_offset -8
  ret
end fine_early_call
  .nops 7

function unsafe_short
  ret
end unsafe_short

function unsafe_entered
  inc %edi
1:
  lea 100(%rdi), %eax
  ret
end unsafe_entered

function fine_enters_other
  add $1000, %edi
  jmp 1b
end fine_enters_other
  .nops 7

function last
  ret
end last

  .data
total: .long 0
helper: .quad abs

  .section .note.GNU-stack, "", @progbits
