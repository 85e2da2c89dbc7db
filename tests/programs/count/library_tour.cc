// A little of everything in the C and C++ libraries, short enough to single-step.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>

static std::jmp_buf top;

static int compare(const void* first, const void* second) {
  return *static_cast<const int*>(first) - *static_cast<const int*>(second);
}

int main(int argc, char**) {
  int numbers[40];
  for (int i = 0; i < 40; i++) numbers[i] = i * 7919 % 41;
  std::qsort(numbers, 40, sizeof *numbers, compare);
  char* text = static_cast<char*>(std::calloc(5000, 1));
  std::snprintf(text, 5000, "%d %.3f %s", numbers[7], 2.0 / 3, "done");
  if (setjmp(top) == 0) std::longjmp(top, 1);
#ifdef THROWS
  try {
    throw argc;
  } catch (int) {
    text[0]++;
  }
#endif
  std::puts(text);
  return argc;
}
