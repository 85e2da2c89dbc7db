// clang-format off
volatile long sink;
static inline __attribute__((always_inline)) void mix(long i) { sink += i; }
__attribute__((noinline)) static void spin(long n) {
  for (long i = 0; i < n; i++)
    mix(i);
}

int main(int count, char** words) {
  for (int k = 0; k < 7; k++) spin(count > 1 ? 5000000 : 100);
}
