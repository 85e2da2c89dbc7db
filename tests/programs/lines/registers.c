// Code that keeps the flags, the base register or the red zone live across lines, or jumps in unusual ways.
#include <stdarg.h>
#include <stdlib.h>
#ifdef __aarch64__
#define SEVEN "mov w0, 7"
#define BASE "x15"
#define INCREMENT "add %0, %0, 1"
#define JUMP "b"
#else
#define SEVEN "mov $7, %eax"
#define BASE "r11"
#define INCREMENT "inc %0"
#define JUMP "jmp"
#endif
__asm__(".globl seven; seven: " SEVEN "; ret");
int seven(void);
static __thread int own = 5;
static double sum(int n, ...) { //=1
  va_list list;
  va_start(list, n); //=1
  double total = 0; //=1
  while (n--) //=3
    total += va_arg(list, double); //=2
  return total; //=1
}
static long through_base(long x) { //=1
  register long kept __asm__(BASE) = x;
  __asm__(INCREMENT : "+r"(kept)); //=1
  if (x > 0) //=1
    __asm__(INCREMENT : "+r"(kept)); //=1
  return kept; //=1
}
static int by_label(int n) { //=1
  static void* const targets[] = {&&even, &&odd};
  int steps = 0; //=1
next:
  if (n == 0) //=6
    return steps; //=1
  goto *targets[n-- % 2];
even:
  steps += 10; //=2
  goto next;
odd:
  steps += 1; //=3
  __asm__ goto(JUMP " %l0" :::: next); //=3
  abort();
}
int main(void) {
  const double nan = __builtin_nan("");
  int unordered = nan
      != nan;
  own++; //=1
  return !(sum(2, 1.5, 2.0) == 3.5 && through_base(4) == 6 && by_label(5) == 23 && unordered &&
           own == 6 && seven() == 7);
}
