#include "profile/profile.h"

#include "base/text.h"

namespace tally {

std::string_view name_of(Accuracy accuracy) {
  constexpr std::string_view names[] = {"exact", "sampled", "simulated", "estimated"};
  return names[static_cast<size_t>(accuracy)];
}

std::optional<size_t> Profile::find_event(std::string_view name) const {
  for (size_t event = 0; event < events.size(); ++event) {
    if (events[event].name == name) return event;
  }
  return std::nullopt;
}

std::vector<uint64_t> Profile::totals() const {
  std::vector<uint64_t> sums(events.size());
  for (size_t row = 0; row < self_costs.size(); ++row) {
    const auto values = self_costs.values(row);
    for (size_t event = 0; event < values.size(); ++event) sums[event] += values[event];
  }
  return sums;
}

bool names_benchmark(const std::string& pattern, const std::string& name) {
  return pattern == name || matches_glob(pattern, name);
}

bool is_chosen_benchmark(const std::vector<std::string>& patterns, const std::string& name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return names_benchmark(pattern, name);
         });
}

}  // namespace tally
