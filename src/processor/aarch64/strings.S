// The string functions that compilers call, for code that is linked with no C library. They use no
// vector registers.

#include "processor/aarch64/entries.inc"

function memmove
  sub x3, x0, x1
  cmp x3, x2
  b.hs memcpy
1:
  sub x2, x2, #1
  ldrb w3, [x1, x2]
  strb w3, [x0, x2]
  cbnz x2, 1b
  ret
end_function memmove

function memcpy
  mov x4, x0
1:
  cmp x2, #8
  b.lo 2f
  ldr x3, [x1], #8
  str x3, [x4], #8
  sub x2, x2, #8
  b 1b
2:
  cbz x2, 3f
  ldrb w3, [x1], #1
  strb w3, [x4], #1
  sub x2, x2, #1
  b 2b
3:
  ret
end_function memcpy

function memset
1:
  cbz x2, 2f
  sub x2, x2, #1
  strb w1, [x0, x2]
  b 1b
2:
  ret
end_function memset

function bcmp
  b memcmp
end_function bcmp

function memcmp
  mov x3, x0
  mov w0, #0
1:
  cbz x2, 2f
  ldrb w0, [x3], #1
  ldrb w4, [x1], #1
  sub x2, x2, #1
  subs w0, w0, w4
  b.eq 1b
2:
  ret
end_function memcmp

function strlen
  mov x1, x0
  mov x0, #-1
1:
  add x0, x0, #1
  ldrb w2, [x1, x0]
  cbnz w2, 1b
  ret
end_function strlen
