#include <tally/region.h>

#include <stdexcept>

static void step(int number) {
  const tally::ScopedRegion region("step");
  if (number % 2 == 1) throw std::runtime_error("odd");
}

int main() {
  const tally::ScopedRegion region("solve");
  for (int number = 0; number < 10; ++number) {
    try {
      step(number);
    } catch (const std::runtime_error&) {
      const tally::ScopedRegion recovery("recover");
    }
  }
}
