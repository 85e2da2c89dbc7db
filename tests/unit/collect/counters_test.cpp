#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/error.h"
#include "collect/stat/counter_set.h"
#include "recording/meter/layout.h"

namespace tally {
namespace {

// Replies of Linux 7.3 for {page-faults,task-clock} on a thread that took 100,000 page faults, a
// quarter of them on CPU 1. A group tied to that CPU runs part of the time, as if multiplexed.
constexpr uint64_t on_every_cpu[] = {2, 419272614, 419272614, 100007, 419274257};
constexpr uint64_t on_one_cpu[] = {2, 419265091, 116853062, 25000, 116853723};
constexpr uint64_t before_its_first_turn[] = {2, 4415882, 0, 0, 0};

EventGroup recorded_group() { return parse_event_lists({"{page-faults,task-clock}"}).at(0); }

TEST(GroupReply, IsExactIfTheGroupAlwaysRan) {
  const auto counts = decode_group_reply(recorded_group(), on_every_cpu);
  EXPECT_FALSE(counts.at(0).is_scaled());
  EXPECT_EQ(counts.at(0).scaled(), 100007);
  EXPECT_EQ(counts.at(1).scaled(), 419274257);
}

TEST(GroupReply, IsScaledToTheWholeTime) {
  const auto counts = decode_group_reply(recorded_group(), on_one_cpu);
  EXPECT_TRUE(counts.at(0).is_scaled());
  EXPECT_EQ(counts.at(0).scaled(), 89699);
  EXPECT_NEAR(counts.at(1).scaled(), on_every_cpu[4], 10'000);
}

TEST(GroupReply, IsUnknownIfTheGroupNeverRan) {
  EXPECT_TRUE(decode_group_reply(recorded_group(), before_its_first_turn).at(0).is_unknown());
}

TEST(GroupReply, IsRefusedIfItIsShort) {
  EXPECT_THROW(decode_group_reply(recorded_group(), std::span(on_one_cpu).first(4)), Error);
}

TEST(GroupReply, GivesAPresetTheSumOfItsTerms) {
  const EventGroup group = parse_event_lists({"{PAPI_BR_PRC,cycles}"}).at(0);
  const auto counts = decode_group_reply(group, std::vector<uint64_t>{3, 10, 10, 900, 30, 5000});
  EXPECT_EQ(counts.at(0).scaled(), 870);
  EXPECT_EQ(counts.at(1).scaled(), 5000);
}

TEST(Scaling, DoesNotOverflowInADayOfCycles) {
  constexpr uint64_t day = 86'400'000'000'000;
  EXPECT_EQ(scale_count(day, day, day / 4), 4 * day);
}

RC_GTEST_PROP(Bucket, StandsForItsDurationsWithinOnePartIn128, (uint64_t bits, uint8_t shift)) {
  const uint64_t duration = (bits * 0x9e3779b97f4a7c15) >> (12 + shift % 52);
  const uint64_t middle = meter::Bucket::of(duration).middle();
  RC_ASSERT(std::max(middle, duration) - std::min(middle, duration) <= duration / 128);
}

}  // namespace
}  // namespace tally
