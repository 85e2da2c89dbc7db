// Every operator new, a container that grows, and allocations that throw.
#include <cstdio>
#include <new>
#include <vector>

#define SITE extern "C" __attribute__((noinline))

static void* volatile kept;
template <typename T>
static T* keep(T* block) {
  kept = block;
  return block;
}

struct alignas(64) Wide {
  char bytes[64];
};

SITE void operators() {
  delete keep(new char);
  delete[] keep(new char[2]);
  delete keep(new (std::nothrow) int);
  delete[] keep(new (std::nothrow) char[8]);
  delete keep(new Wide);
  delete[] keep(new (std::nothrow) Wide[2]);
  operator delete(keep(operator new(0)));
}

SITE void fill() {
  std::vector<int> numbers;
  for (int i = 0; i < 1 << 16; ++i) numbers.push_back(i);  // fill's line
  keep(numbers.data());
}

SITE void too_much(std::size_t size) {
  try {
    keep(new char[size]);
  } catch (const std::bad_alloc&) {
    std::puts("refused");
  }
  std::puts(keep(new (std::nothrow) char[size]) == nullptr ? "null" : "not null");
}

SITE void lose() { keep(new long[10]); }

int main() {
  operators();
  too_much(std::size_t{1} << 60);
  fill();
  lose();
}
