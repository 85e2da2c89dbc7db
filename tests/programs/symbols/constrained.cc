// Templates whose symbols hold their constraints, from clang 18 and GCC 14 on.
#include <algorithm>
#include <concepts>
#include <ranges>
#include <vector>

template <std::integral T>
T twice(T x) {
  return 2 * x;
}

template <typename T>
struct Box {
  template <std::integral U>
  explicit Box(U x) : value(x) {}
  T get() const requires std::integral<T> { return value; }
  T value;
};

template <typename T>
requires requires(T x) {
  { x + 1 } -> std::same_as<T>;
}
T successor(T x) { return x + 1; }

int abbreviated(std::integral auto size) {
  std::vector<int> numbers(size);
  std::ranges::sort(numbers, [](std::integral auto a, int b) { return a > b; });
  int sum = 0;
  for (int x : numbers | std::views::filter([](int i) { return i < 3; })) sum += x + 1;
  return sum;
}

int main() { return twice(1) + Box<int>(2L).get() + successor(3) + abbreviated(50) != 58; }
