// clang-format off
volatile long sink;
LINKAGE __attribute__((noinline)) void alpha(void) { for (int i = 0; i < 100; i++) sink += i; }
LINKAGE __attribute__((noinline)) void omega(void) { for (int i = 0; i < 100; i++) sink += i; }
__attribute__((noinline)) void single(void) { sink = 3; }
void weak_name(void) __attribute__((weak, alias("single")));
void __reserved_name(void) __attribute__((alias("single")));

int main(int count, char** words) {
  if (count > 5) alpha();
  for (int i = 0; i < 9; i++) omega();
  single();
}
