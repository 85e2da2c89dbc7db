// Of 1,000 calls of `choose`, 990 go to `common` and 10 to `rare`. `never` is not called.
#define OUTLINED __attribute__((noinline))
volatile int sink;

OUTLINED void never(void) { sink = 0; }
OUTLINED void rare(void) { sink = 1; }
OUTLINED void common(void) { sink = 2; }

static inline void note(int n) {
  sink = n;  // one line below its declaration
}

OUTLINED void choose(int n) {
  if (n % 100 != 0) {
    common();
    note(n);
  } else {
    rare();
    (void)sink;
  }
  if (sink < 0) {
    never();
  }
}

int main(void) {
  for (int n = 0; n < 1000; n++) choose(n);
}
