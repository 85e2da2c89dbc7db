// Lines that compilers give only a jump, or place misleadingly.
int g;
static inline __attribute__((always_inline)) int half(int x) { return x / 2; }
static void pick(int i) {
  switch (i % 3) { //=9
  case 0:
    if (i > 3) //=3
      g++; //=1
    break; //=3
  case 1:
    g--; //=3
    break; //=3
  case 2:
    g = half(i); //=3
    if (i == 2) //=3
      return; //=1
    g++; //=2
  }
  g++; //=8
}
int main(void) {
  for (int i = 0; i < 9; i++) { //=1
    pick(i); //=9
    if (i < 2 || //=9
        i == 4 || //=7
        i > 7) //=6
      g++; //=4
    if (i > 2 //=9
        && i < 5) //=6
      g++; //=2
  }
  int left = 3; //=1
  if (g < -99) //=1
    __builtin_abort(); //=0
  for (; left > 0; left--) //=4
    g++; //=3
  return 0; //=1
}
