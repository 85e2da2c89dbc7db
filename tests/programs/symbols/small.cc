// A little of everything that debug information describes, in few bytes, for the fuzzer's seeds.
extern "C" void abort();

namespace {
template <typename F>
int repeat(int times, F step) {
  int sum = 0;
  for (int i = 0; i < times; i++) sum += step(i);
  return sum;
}
}  // namespace

volatile int limit = 3000000;

__attribute__((noinline)) int work(int times) {
#ifndef BARE
  if (times < 0) abort();
#endif
  return repeat(times, [](int i) { return i < limit ? i & 1 : 0; });
}

#ifdef BARE
extern "C" void _start() { asm volatile("syscall" : : "a"(60), "D"(work(10) != 5)); }
#else
int main() { return work(limit) == 0; }
#endif
