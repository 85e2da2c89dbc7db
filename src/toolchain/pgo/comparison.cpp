#include "toolchain/pgo/comparison.h"

#include <cmath>

#include "base/error.h"

namespace tally::pgo {
namespace {

// Student's t for a two-sided 95% interval. Past the table the formula is within 0.5%.
double critical_t(size_t degrees) {
  constexpr double table[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
  return degrees <= std::size(table) ? table[degrees - 1]
                                     : 1.96 + 2.6 / static_cast<double>(degrees);
}

}  // namespace

TimeRatio compare_times(const std::vector<double>& before, const std::vector<double>& after) {
  const auto pairs = static_cast<double>(before.size());
  const auto log_ratio = [&](size_t pair) { return std::log(after[pair] / before[pair]); };
  double mean = 0;
  for (size_t pair = 0; pair < before.size(); ++pair) mean += log_ratio(pair) / pairs;
  double squares = 0;
  for (size_t pair = 0; pair < before.size(); ++pair)
    squares += std::pow(log_ratio(pair) - mean, 2);
  const double margin = critical_t(before.size() - 1) * std::sqrt(squares / (pairs - 1) / pairs);
  return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

std::string verdict_on(const TimeRatio& ratio) {
  if (ratio.high < 1) {
    return fmt::format("Faster: the rebuilt program takes {:.1f}% less time.",
                       100 * (1 - ratio.estimate));
  }
  if (ratio.low > 1) {
    return fmt::format("No gain: the rebuilt program is slower, and takes {:.1f}% more time.",
                       100 * (ratio.estimate - 1));
  }
  return "No gain that these runs can tell from noise.";
}

}  // namespace tally::pgo
