// The string functions that compilers call, for code that is linked with no C library. They use no
// vector registers.

        .intel_syntax noprefix
        .text

#define FUNCTION(name) .globl name; .hidden name; .type name, @function; name:

FUNCTION(memmove)
        mov     rax, rdi
        sub     rax, rsi
        cmp     rax, rdx
        jae     memcpy
        mov     rax, rdi
1:      mov     cl, [rsi + rdx - 1]
        mov     [rdi + rdx - 1], cl
        dec     rdx
        jnz     1b
        ret

FUNCTION(memcpy)
        mov     rax, rdi
        mov     rcx, rdx
        rep movsb
        ret

FUNCTION(memset)
        mov     rcx, rdx
        mov     rdx, rdi
        mov     eax, esi
        rep stosb
        mov     rax, rdx
        ret

FUNCTION(bcmp)
FUNCTION(memcmp)
        xor     eax, eax
        xor     r8d, r8d
1:      cmp     r8, rdx
        je      2f
        movzx   eax, byte ptr [rdi + r8]
        movzx   ecx, byte ptr [rsi + r8]
        inc     r8
        sub     eax, ecx
        jz      1b
2:      ret

FUNCTION(memchr)
        mov     rax, rdi
        add     rdx, rdi
1:      cmp     rax, rdx
        je      2f
        cmp     [rax], sil
        je      3f
        inc     rax
        jmp     1b
2:      xor     eax, eax
3:      ret

FUNCTION(strlen)
        mov     rax, -1
1:      inc     rax
        cmp     byte ptr [rdi + rax], 0
        jne     1b
        ret

        .section .note.GNU-stack, "", @progbits
