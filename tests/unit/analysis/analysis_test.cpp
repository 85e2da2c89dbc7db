#include <gtest/gtest.h>

#include <map>

#include "analysis/breakdown.h"
#include "analysis/call_graph.h"
#include "analysis/estimated_stacks.h"
#include "analysis/function_statistics.h"
#include "analysis/matching.h"
#include "analysis/selection.h"
#include "profile/validate.h"
#include "unit/analysis/random_run.h"

namespace tally {
namespace {

template <typename Check>
void for_each_run(Check check) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    check(RandomRun(seed, seed % 2 == 0), seed % 2 == 0);
  }
}

std::vector<bool> only(const Profile& profile, uint32_t function) {
  std::vector<bool> set(profile.functions.size());
  set[function] = true;
  return set;
}

std::map<LocationId, uint64_t> self_by_location(const Profile& profile) {
  std::map<LocationId, uint64_t> costs;
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    costs[profile.self_costs.key(row).location] += profile.self_costs.values(row)[0];
  }
  return costs;
}

TEST(Analysis, InclusiveCostsAndEdgesAgreeBetweenArcsAndStacks) {
  for_each_run([](const RandomRun& run, bool) {
    for (const Profile& profile : {run.arcs_only(), run.stacks_only(), run.both()}) {
      const CallGraph graph(profile);
      for (uint32_t function = 0; function < RandomRun::function_count; ++function) {
        EXPECT_EQ(graph.functions.inclusive[function][0], run.inclusive(function));
        uint64_t from_callers = 0;
        for (const uint32_t edge : graph.callers[function])
          from_callers += graph.edge_costs[edge][0];
        EXPECT_EQ(from_callers, run.inclusive(function));
      }
    }
  });
}

TEST(Analysis, EveryBreakdownAddsUp) {
  for_each_run([](const RandomRun& run, bool) {
    for (int by = 0; by < static_cast<int>(Grouping::region); ++by) {
      const Breakdown costs = break_down(run.arcs_only(), static_cast<Grouping>(by));
      uint64_t sum = 0;
      for (size_t row = 0; row < costs.rows.size(); ++row) {
        sum += costs.self[row][0];
        EXPECT_LE(costs.inclusive[row][0], run.inclusive(0));
      }
      EXPECT_EQ(sum, run.inclusive(0));
    }
  });
}

TEST(Analysis, FiltersAreExactOnStacks) {
  for_each_run([](const RandomRun& run, bool) {
    Profile profile = run.both();
    keep_stacks(profile, only(profile, 3), only(profile, 6));
    validate("filtered", profile);
    std::map<LocationId, uint64_t> expected;
    for (const RandomRun::Step& step : run.steps()) {
      if (run.passes_through(step, 3) && !run.passes_through(step, 6))
        expected[step.frames.back()] += step.cost;
    }
    EXPECT_EQ(self_by_location(profile), expected);
    EXPECT_EQ(profile.events[0].kind, Accuracy::exact);
  });
}

TEST(Analysis, FiltersOnArcsKeepTheKnownTotal) {
  for_each_run([](const RandomRun& run, bool) {
    for (uint32_t function = 1; function < RandomRun::function_count; ++function) {
      Profile focused = run.arcs_only();
      keep_stacks(focused, only(focused, function), {});
      EXPECT_NEAR(focused.totals()[0], run.inclusive(function), 1);
      Profile rest = run.arcs_only();
      keep_stacks(rest, {}, only(rest, function));
      EXPECT_NEAR(rest.totals()[0], run.inclusive(0) - run.inclusive(function), 1);
    }
  });
}

TEST(Analysis, EstimatedStacksKeepSelfCostsAndWithoutRecursionInclusiveOnes) {
  for_each_run([](const RandomRun& run, bool recursive) {
    Profile profile = run.arcs_only();
    ASSERT_TRUE(estimate_stacks(profile, {0}));
    validate("estimated", profile);
    EXPECT_TRUE(profile.events[0].inclusive_is_estimated);
    const FunctionCosts costs(profile);
    std::vector<uint64_t> at_leaves(profile.functions.size());
    for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
      const LocationId leaf = profile.stacks[profile.stack_costs.key(row).stack].location;
      at_leaves[profile.locations[leaf].function.index] += profile.stack_costs.values(row)[0];
    }
    EXPECT_EQ(costs.inclusive[0][0], run.inclusive(0));
    for (uint32_t function = 0; function < RandomRun::function_count; ++function) {
      EXPECT_EQ(at_leaves[function], costs.self[function][0]);
      if (recursive) continue;
      EXPECT_NEAR(costs.inclusive[function][0], run.inclusive(function), run.inclusive(0) / 1000.0);
    }
  });
}

TEST(Analysis, OwnCodeIsChargedForWhatItCalls) {
  for_each_run([](const RandomRun& run, bool recursive) {
    std::map<LocationId, uint64_t> expected;
    for (const RandomRun::Step& step : run.steps()) {
      auto frame = step.frames.rbegin();
      while (run.both().locations[*frame].function.index >= RandomRun::first_system) ++frame;
      expected[*frame] += step.cost;
    }
    Profile sampled = run.stacks_only();
    charge_own_code(sampled, {});
    validate("own", sampled);
    EXPECT_EQ(self_by_location(sampled), expected);

    Profile counted = run.arcs_only();
    charge_own_code(counted, {});
    EXPECT_EQ(counted.totals()[0], run.inclusive(0));
    for (const Breakdown::Row& row : break_down(counted, Grouping::file).rows)
      EXPECT_EQ(row.name, "/home/user/app.c");
    if (recursive) return;
    EXPECT_EQ(self_by_location(counted), expected);
  });
}

TEST(Analysis, InlinedCodeBecomesAFunction) {
  for_each_run([](const RandomRun& run, bool) {
    uint64_t in_helper = 0;
    for (const RandomRun::Step& step : run.steps()) {
      const auto is_inlined = [](LocationId frame) { return frame.index % 3 == 2; };
      if (std::ranges::any_of(step.frames, is_inlined)) in_helper += step.cost;
    }
    for (Profile profile : {run.arcs_only(), run.stacks_only()}) {
      split_inlines(profile);
      validate("split", profile);
      const FunctionCosts costs(profile);
      for (uint32_t function = 0; function < RandomRun::function_count; ++function) {
        EXPECT_EQ(costs.inclusive[function][0], run.inclusive(function));
      }
      if (profile.events[0].inclusive_is_estimated) continue;
      EXPECT_EQ(costs.inclusive[RandomRun::function_count][0], in_helper);
    }
  });
}

TEST(Analysis, LinesAreFoundAgainAfterAnEdit) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Both<std::vector<LineTraits>> lines;
    std::vector<Both<size_t>> expected;
    const uint32_t inserted = random() % 10;
    const uint32_t slower = (inserted + 2 + random() % 7) % 10;
    for (uint32_t line = 0, shift = 40; line < 10; ++line) {
      if (line == inserted) {
        expected.push_back({SIZE_MAX, lines.after.size()});
        lines.after.push_back({11 + line + shift++, 7, 9});
      }
      expected.push_back({lines.before.size(), lines.after.size()});
      lines.before.push_back({11 + line, 100 + line, 1 + line % 3});
      lines.after.push_back({11 + line + shift, line == slower ? 5000 : 100 + line, 1 + line % 3});
    }
    EXPECT_EQ(align_lines(lines, {10, 50}), expected);
  }
}

TEST(Analysis, Percentiles) {
  Profile profile;
  const FunctionId function = profile.functions.add({"f"});
  profile.call_durations = {
      {function, 900, 1}, {function, 10, 100}, {function, 50, 98}, {function, 70, 1}};
  const Latency latency = call_latencies(profile)[0];
  EXPECT_EQ(latency.median, 10U);
  EXPECT_EQ(latency.percentile_99, 50U);
  EXPECT_EQ(latency.maximum, 900U);
}

}  // namespace
}  // namespace tally
