// Inlining, overloads, lambdas, templates and cold paths, for the symbol tests.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace geometry {
namespace {
inline int clamp(int x) { return x < 0 ? 0 : x; }
}  // namespace

struct Box {
  int side;
  int area() const { return clamp(side) * side; }
};

__attribute__((noinline)) int scale(int x) { return Box{x}.area() * 3; }
__attribute__((noinline)) double scale(double x) { return x * 3; }
}  // namespace geometry

__attribute__((noinline)) int checked(const std::string& text) {
  if (text.size() > 100) throw std::length_error(text);
  return std::puts(text.c_str());
}

int other_unit(int);

int main(int argc, char** argv) {
  std::map<std::string, int> sizes;
  std::vector<int> numbers;
  for (int i = 0; i < argc; i++) numbers.push_back(sizes[argv[i]] += geometry::scale(i));
  std::sort(numbers.begin(), numbers.end(), [argc](int a, int b) { return a % argc < b; });
  return checked(argv[0]) + other_unit(numbers[0]) + geometry::scale(1.0 * argc) < 0;
}
