// A second unit, which shares inline functions with shapes.cc and has one that nothing calls.
#include <vector>

int unused(int x) { return x * x; }

int other_unit(int x) {
  std::vector<int> numbers;
  for (int i = 0; i <= x; i++) numbers.push_back(i);
  return numbers.back();
}
