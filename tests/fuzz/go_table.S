// The least that looks like a stripped Go program, whose own tables would be too large for a seed:
// two functions, one with an inlined call. NEW chooses the layout of Go 1.20 over that of 1.18.
        .text
        .globl _start
_start: .fill 32, 1, 0x90

        .section .gopclntab, "a"
table:  .long 0xfffffff0 + NEW, 0x08010000
        .quad 2, 1, _start
        .quad names - table, files - table, paths - table, values - table, functions - table
names:  .asciz "main.main"
leaf:   .asciz "main.leaf"
files:  .long 0
paths:  .asciz "main.go"
values: .byte 0
file:   .byte 2, 16, 0
lines:  .byte 8, 4, 6, 6, 3, 6, 0
calls:  .byte 0, 4, 2, 6, 1, 6, 0

.macro function entry, name, calls
        .long \entry, \name - names, 0, 0, 0, file - values, lines - values, 3, 0
        .fill NEW, 4, 3
        .byte 0, 0, 0, 4
        .long 0, 0, \calls - values, -1, -1, -1, 0
.endm
functions:
        .long 0, first - functions, 16, second - functions, 32
first:  function 0, names, calls
second: function 16, leaf, values

inlined:
        .fill 3 - 2 * NEW, 4, 0
        .long leaf - names, 2, 9

        .section .noptrdata, "aw"
        .quad table, names
        .fill 20, 8, 0
        .quad _start
        .fill 15, 8, 0
        .quad inlined, 0, inlined
