#include <algorithm>  // clang-format off
#include <cstdio>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>
struct Order { std::string customer; long cents; };
std::vector<Order> load(int n) {
  std::vector<Order> orders;
  for (int i = 0; i < n; i++) {
    std::ostringstream name;
    name << "customer-" << (i * 7919L % 5003);
    orders.push_back({name.str(), i % 977});
  }
  return orders;
}
#ifdef FAST
using Totals = std::unordered_map<std::string, long>;
#else
using Totals = std::map<std::string, long>;
#endif
__attribute__((noinline)) Totals totals(const std::vector<Order>& orders) {
  Totals sums;
  for (const auto& order : orders) sums[order.customer] += order.cents;
  return sums;
}
__attribute__((noinline)) long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
void never_called() { std::puts("<b>never</b>"); }
int main(int argc, char**) {
  auto orders = load(100000);
  auto sums = totals(orders);
  if (argc > 5) never_called();
  std::printf("%zu %ld\n", sums.size(), fib(27));
}
