// Shared by two units, so that its functions are compiled twice.
#include <stdexcept>
#include <string>

template <typename T>
T clamped(T value, T limit) {
  if (value < 0) throw std::range_error("negative");
  return value > limit ? limit : value;
}

struct Shape {
  std::string name = "shape";
  virtual ~Shape() {}
  virtual int area(int side) const { return clamped(side * side, 50); }
};

inline int halvings(int n) {
  int steps = 0;
  while (n > 1) n /= 2, ++steps;
  return steps;
}

double total_area(int count);
