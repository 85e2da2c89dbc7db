// A unit with much debug information and no global name, which can be linked any number of times.
#include <future>
#include <map>
#include <random>
#include <regex>
#include <string>

namespace {

[[gnu::noinline]] size_t distinct_names() {
  std::map<std::string, int> names;
  for (int number = 0; number < 1000; ++number) ++names[std::to_string(number % 77)];
  return names.size();
}

const volatile size_t at_start = distinct_names();

}  // namespace
