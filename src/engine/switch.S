// Passing control between the program, the engine and the kernel. switch.h describes each entry.

#include <asm/unistd.h>

#include "engine/thread_offsets.h"
#include "processor/x86_64/in_process.h"

        .intel_syntax noprefix
        .text

#define LABEL(name) .globl name; .hidden name; name:
#define FUNCTION(name) .type name, @function; LABEL(name)
#define SAVED(number) qword ptr gs:[THREAD_REGISTERS + 8 * number]
#define SWITCHED(number) qword ptr gs:[THREAD_SWITCHED + 8 * (number - 9)]

// The stack that the kernel built becomes the program's, so the engine moves off it at once.
        .globl  _start
_start:
        mov     rdi, rsp
        lea     rsp, [rip + first_stack + 0x20000]
        call    start_engine
        .lcomm  first_stack, 0x20000

FUNCTION(leave_cache)
        mov     SAVED(0), rax
        mov     SAVED(1), rcx
        mov     SAVED(2), rdx
        mov     SAVED(3), rbx
        mov     SAVED(4), rsp
        mov     SAVED(5), rbp
        mov     SAVED(6), rsi
        mov     SAVED(7), rdi
        mov     SAVED(8), r8
        mov     SWITCHED(9), r9
        mov     SWITCHED(10), r10
        mov     SWITCHED(11), r11
        mov     SAVED(12), r12
        mov     SAVED(13), r13
        mov     SAVED(14), r14
        mov     SAVED(15), r15
        mov     rsp, gs:[THREAD_STACK]
        pushfq
        pop     rax
        mov     gs:[THREAD_FLAGS], rax
        test    eax, 0x40400            // the direction and alignment-check flags
        jz      1f
FUNCTION(resume_program)
        mov     rsp, gs:[THREAD_STACK]
        push    0
        popfq
1:      mov     rdi, gs:[THREAD_SELF]
        call    dispatch
LABEL(enter_cache)
        cmp     dword ptr gs:[THREAD_HAS_SIGNAL], 0
        jne     resume_program
        push    qword ptr gs:[THREAD_FLAGS]
        popfq
        mov     rax, SAVED(0)
        mov     rcx, SAVED(1)
        mov     rdx, SAVED(2)
        mov     rbx, SAVED(3)
        mov     rsp, SAVED(4)
        mov     rbp, SAVED(5)
        mov     rsi, SAVED(6)
        mov     rdi, SAVED(7)
        mov     r8, SAVED(8)
        mov     r9, SWITCHED(9)
        mov     r10, SWITCHED(10)
        mov     r11, SWITCHED(11)
        mov     r12, SAVED(12)
        mov     r13, SAVED(13)
        mov     r14, SAVED(14)
        mov     r15, SAVED(15)
        jmp     qword ptr gs:[THREAD_HOST]
LABEL(enter_cache_end)

FUNCTION(pass_gate)
        mov     rax, rdi
        mov     rdi, [rsi]
        mov     rdx, [rsi + 16]
        mov     r10, [rsi + 24]
        mov     r8, [rsi + 32]
        mov     r9, [rsi + 40]
        mov     rsi, [rsi + 8]
        xor     ecx, ecx                // syscall sets it, which tells a restart from a first try
LABEL(gate_check)
        cmp     dword ptr gs:[THREAD_HAS_SIGNAL], 0
        jne     1f
LABEL(gate_syscall)
        syscall
LABEL(gate_return)
        ret
1:      mov     rax, SYSCALL_NOT_RUN
        ret

FUNCTION(step_after_helper)
        push    qword ptr gs:[THREAD_HELPER_RETURN]
        pushfq
        or      dword ptr [rsp], 0x100
        popfq
        ret

FUNCTION(copy_checked)
        mov     rcx, rdx
LABEL(copy_checked_access)
        rep movsb
        mov     eax, 1
        ret
LABEL(copy_checked_failure)
        xor     eax, eax
        ret

.macro  own_syscall number
        mov     r9d, TALLY_OWN_CALL_MARK
        mov     eax, \number
        syscall
.endm

FUNCTION(clone_thread)
        push    rbx
        mov     rbx, r9
        mov     r10, rcx
        own_syscall __NR_clone
        mov     rdi, rbx
        test    rax, rax
        jz      1f
        pop     rbx
        ret
1:      call    start_cloned_thread

FUNCTION(unmap_and_exit)
        own_syscall __NR_munmap
        mov     edi, edx
        own_syscall __NR_exit

FUNCTION(set_and_exit)
        mov     byte ptr [rdi], 1
        mov     edi, esi
        own_syscall __NR_exit

FUNCTION(return_from_engine_handler)
        own_syscall __NR_rt_sigreturn
