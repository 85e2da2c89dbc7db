// Code that keeps the flags, %r11 or the red zone live across lines, or jumps in unusual ways.
#include <stdarg.h>
#include <stdlib.h>
__asm__(".globl seven; seven: mov $7, %eax; ret");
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
static long through_r11(long x) { //=1
  register long kept __asm__("r11") = x;
  __asm__("inc %0" : "+r"(kept)); //=1
  if (x > 0) //=1
    __asm__("inc %0" : "+r"(kept)); //=1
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
  __asm__ goto("jmp %l0" :::: next); //=3
  abort();
}
int main(void) {
  const double nan = __builtin_nan("");
  int unordered = nan
      != nan;
  own++; //=1
  return !(sum(2, 1.5, 2.0) == 3.5 && through_r11(4) == 6 && by_label(5) == 23 && unordered &&
           own == 6 && seven() == 7);
}
