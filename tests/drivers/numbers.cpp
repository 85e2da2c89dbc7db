// Reads pairs of numbers, a part and a whole, and prints them in each of tally's formats.

#include "profile/numbers.h"

#include <fmt/core.h>

#include <iostream>

int main() {
  using namespace tally;
  for (uint64_t part = 0, whole = 0; std::cin >> part >> whole;) {
    for (const char* unit : {"count", "nanoseconds", "bytes"})
      fmt::print("{}|{}|", format_cost(part, {"", unit}), format_brief_cost(part, {"", unit}));
    fmt::print("{}|{}|{}|{}\n", format_share(part, whole), format_probability(part, whole),
               format_rate(share_of(whole, part)), counted(part, "process"));
  }
}
