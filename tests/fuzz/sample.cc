// Branches, a jump table, an inlined call and a cleanup, in few bytes, for the fuzzer's seeds.
void step(int);

[[gnu::always_inline]] static inline int twice(int n) { return n > 9 ? n : 2 * n; }

int choose(int n) {
#if PART == 1
  for (int i = 0; i < n && i != 7; i++) step(twice(i));
#elif PART == 2
  switch (n) {
    case 0:
      step(3);
      break;
    case 1:
      step(1);
      [[fallthrough]];
    case 2:
      return 5;
    case 3:
      step(n);
      break;
    case 4:
      __builtin_trap();
  }
#else
  struct Guard {
    ~Guard() { step(0); }
  } guard;
  asm volatile("1: nop; jc 1b");
  step(n);
#endif
  return n;
}
