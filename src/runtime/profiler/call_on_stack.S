// void tally_profiler_call_on_stack(void* context, void (*work)(void*), void* top)
        .text
        .globl  tally_profiler_call_on_stack
        .hidden tally_profiler_call_on_stack
        .type   tally_profiler_call_on_stack, @function
tally_profiler_call_on_stack:
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        mov     %rdx, %rsp
        call    *%rsi
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   tally_profiler_call_on_stack, . - tally_profiler_call_on_stack

        .section .note.GNU-stack, "", @progbits
