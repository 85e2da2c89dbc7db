#include "profile/merge.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "profile/validate.h"
#include "random_profile.h"

namespace tally {
namespace {

Profile merged(const std::vector<Profile>& inputs) {
  Merger merger;
  char name = 'a';
  for (const Profile& input : inputs) merger.add({name++}, input);
  Profile result = merger.finish();
  validate("merged", result);
  return result;
}

std::string refusal(const Profile& a, const Profile& b) {
  try {
    merged({a, b});
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

// One function that was called once, with a cost of 10 for each event.
Profile one_call(const std::vector<Event>& events, const std::string& build_id = "b1") {
  Profile p;
  p.events = events;
  p.runs.add({"count"});
  const ModuleId module = p.modules.add({"/bin/prog", build_id});
  const LocationId entry =
      p.locations.add({module, 16, p.functions.add({"f", "f", module, {}, 0, 16, 4})});
  const std::vector<uint64_t> values(events.size(), 10);
  p.self_costs.add({entry}, values);
  p.arcs.add({{}, entry, {}, 1}, values);
  p.has_call_counts = true;
  return p;
}

TEST(Merge, SumsCostsAndSharesCode) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Profile input = RandomProfile(seed, 52).make(1 + seed % 9);
    for (auto& run : input.runs) run = {.collector = "count"};
    const Profile twice = merged({input, input});
    const Profile thrice = merged({twice, input});
    for (size_t event = 0; event < input.events.size(); ++event) {
      ASSERT_EQ(thrice.totals()[event], 3 * input.totals()[event]) << seed;
    }
    ASSERT_EQ(thrice.locations.size(), twice.locations.size()) << seed;
    ASSERT_LE(thrice.stacks.size(), input.stacks.size()) << seed;
    ASSERT_LE(thrice.branches.size(), input.branches.size()) << seed;
  }
}

TEST(Merge, JoinsWhatBothMeasuredOnlyOnce) {
  const Event sampled{"instructions", "count", Accuracy::sampled};
  Profile samples = one_call({{"cpu_time"}, sampled});
  samples.self_costs.values(0)[1] = 7;
  const Profile joined = merged({samples, one_call({{"instructions"}}), samples});
  EXPECT_TRUE((joined.events == std::vector<Event>{{"cpu_time"}, {"instructions"}}));
  EXPECT_EQ(joined.totals(), (std::vector<uint64_t>{20, 10}));
  EXPECT_EQ(joined.functions.size(), 1);
  EXPECT_EQ(joined.runs.begin()->notes.front(),
            "b and a both have instructions, calls; those of the first are shown.");
  EXPECT_EQ(joined.arcs.key(0).calls, 1);
}

TEST(Merge, UnitesTheCodeThatRan) {
  Profile a = one_call({{"x"}});
  Profile b = a;
  a.modules.begin()->code = {{10, "abc"}, {20, "k"}};
  b.modules.begin()->code = {{11, "b"}, {12, "cde"}, {30, "z"}};
  EXPECT_TRUE((merged({a, b}).modules.begin()->code ==
               std::vector<CodeRange>{{10, "abcde"}, {20, "k"}, {30, "z"}}));
}

TEST(Merge, RefusesWhatWouldGiveWrongNumbers) {
  const Profile a = one_call({{"x"}});
  EXPECT_EQ(refusal(a, one_call({{"y"}}, "b2")),
            "cannot merge b with a: it is of a different build: /bin/prog has build id b2, not b1");

  Profile other_cache = a;
  other_cache.runs.begin()->settings = {{"D1", "64K"}};
  EXPECT_TRUE(refusal(a, other_cache).ends_with("recorded with D1 64K, not unset"));

  Profile stacks = a;
  stacks.stack_costs.add({stacks.stacks.add({{}, {0}})}, 10);
  EXPECT_TRUE(refusal(a, stacks).ends_with("only one of them has whole stacks for x"));

  Profile longer = one_call({{"x"}}, "");
  longer.functions.begin()->size = 8;
  EXPECT_TRUE(refusal(one_call({{"x"}}, ""), longer).ends_with("f (8 bytes) at 0x10, not f (4)"));
}

}  // namespace
}  // namespace tally
