// Control flow that makes counting lines hard: exceptions, lambdas, one-line loops, longjmp, exit.
#include <algorithm>
#include <csetjmp>
#include <cstdlib>
#include <vector>

#include "shapes.h"

static std::jmp_buf again;

static int classify(int n) {
  switch (n % 5) {
    case 0:
      return 1;
    case 1:
    case 2:
      n += 2;
      [[fallthrough]];
    case 3:
      return n > 4 && n < 20 ? 2 : 3;
    default:
      return clamped(n - 10, 7);
  }
}

int main() {
  std::vector<int> values;
  for (int i = 0; i < 40; ++i) {
    try {
      values.push_back(classify(i) + halvings(i));
    } catch (...) {
      continue;
    }
  }
  std::sort(values.begin(), values.end(), [](int a, int b) { return a % 7 < b % 7; });
  volatile int sum = 0;
  // clang-format off
  for (int i = 0; i < 9; ++i) for (int j = 0; j < i; ++j) if (j % 2) sum = sum + 1; else continue;
  // clang-format on
  if (setjmp(again) < 3) std::longjmp(again, sum = sum % 4 + 1);
  if (total_area(30) > 0) std::exit(0);
  return 1;
}
