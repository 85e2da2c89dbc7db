#include <memory>

#include "shapes.h"

struct Circle : Shape {
  int area(int radius) const override { return static_cast<int>(clamped(3.14 * radius, 20.0)); }
};

double total_area(int count) {
  double total = 0;
  for (int i = -2; i < count; ++i) {
    std::unique_ptr<Shape> shape(i % 3 == 0 ? new Shape : new Circle);
    try {
      total += shape->area(i) + halvings(i);
    } catch (const std::range_error&) {
      if (i == 1000) throw;
    }
  }
  return total;
}
