#include "toolchain/pgo/comparison.h"

#include <gtest/gtest.h>

#include <random>

namespace tally::pgo {
namespace {

TEST(Comparison, SaysWhatTheIntervalShows) {
  const auto verdict = [](const std::vector<double>& after) {
    return verdict_on(compare_times({1, 2, 4}, after));
  };
  EXPECT_EQ(verdict({0.8, 1.6, 3.2}), "Faster: the rebuilt program takes 20.0% less time.");
  EXPECT_EQ(verdict({0.5, 2.1, 3.9}), "No gain that these runs can tell from noise.");
  EXPECT_TRUE(verdict({1.1, 2.2, 4.4}).starts_with("No gain: the rebuilt program is slower"));
}

TEST(Comparison, IntervalHoldsTheTruthNineteenTimesInTwenty) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.1);
  for (const size_t pairs : {3, 10, 25}) {
    int held = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      std::vector<double> before;
      std::vector<double> after;
      while (before.size() < pairs) {
        before.push_back(noise(random));
        after.push_back(0.9 * noise(random));
      }
      const TimeRatio ratio = compare_times(before, after);
      held += ratio.low < 0.9 && 0.9 < ratio.high ? 1 : 0;
    }
    EXPECT_NEAR(held / 4000.0, 0.95, 0.012) << pairs;
  }
}

}  // namespace
}  // namespace tally::pgo
