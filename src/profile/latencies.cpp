#include "profile/latencies.h"

#include <fmt/core.h>

#include "base/text.h"

namespace tally {

void Latencies::store(std::map<std::string, std::string>& settings) const {
  settings["latencies"] =
      fmt::format("{} per first-level miss, {} per last-level miss, {} per misprediction",
                  first_level_miss, last_level_miss, misprediction);
}

void Latencies::load(const std::map<std::string, std::string>& settings) {
  const auto setting = settings.find("latencies");
  if (setting == settings.end()) return;
  std::vector<uint64_t> numbers;
  for (const std::string_view word : split(setting->second, ' ')) {
    if (const auto number = parse_unsigned(word)) numbers.push_back(*number);
  }
  if (numbers.size() == 3) *this = {numbers[0], numbers[1], numbers[2]};
}

}  // namespace tally
