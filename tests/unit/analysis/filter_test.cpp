// Every combination of filters, against the steps that a made-up program really took.

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "analysis/estimated_stacks.h"
#include "analysis/findings.h"
#include "analysis/laws.h"
#include "analysis/lookup.h"
#include "analysis/selection.h"
#include "profile/validate.h"
#include "unit/analysis/random_run.h"

namespace tally {
namespace {

struct Filters {
  bool one_thread = false;
  CodeSelection code;
};

Filters filters_numbered(uint32_t bits, std::mt19937& random) {
  Filters filters{(bits & 1) != 0, {{}, {}, (bits & 2) != 0, (bits & 4) != 0}};
  const auto some_functions = [&](uint32_t first) {
    const uint32_t end = RandomRun::function_count + (filters.code.splits_inlines ? 2 : 0);
    std::vector<bool> set(RandomRun::function_count + 2);
    for (uint32_t count = 1 + random() % 3 / 2; count > 0; --count)
      set[first + random() % (end - first)] = true;
    return set;
  };
  if ((bits & 8) != 0) filters.code.focus = some_functions(0);
  if ((bits & 16) != 0) filters.code.ignore = some_functions(1);
  return filters;
}

struct Truth {
  Truth(const RandomRun& run, const Filters& filters) {
    const Profile& profile = run.both();
    const CodeSelection& code = filters.code;
    for (const RandomRun::Step& step : run.steps()) {
      std::vector<uint32_t> functions;
      size_t own_depth = 0;
      for (const LocationId frame : step.frames) {
        const Position outer = outermost_position_at(profile, frame);
        const Position inner = position_at(profile, frame);
        functions.push_back(outer.function.index);
        if (outer.file == RandomRun::own_file) own_depth = functions.size();
        if (code.splits_inlines && inner.inlined_at) functions.push_back(inner.function.index);
        if (inner.file == RandomRun::own_file) own_depth = functions.size();
      }
      const auto passes_through = [&](const std::vector<bool>& set) {
        return !set.empty() && std::ranges::any_of(functions, [&](uint32_t at) { return set[at]; });
      };
      if ((filters.one_thread && step.thread.index != 0) || passes_through(code.ignore) ||
          (!code.focus.empty() && !passes_through(code.focus))) {
        continue;
      }
      if (code.charges_own_code) functions.resize(own_depth);
      self[functions.back()] += step.cost;
      for (const uint32_t at : std::set(functions.begin(), functions.end()))
        inclusive[at] += step.cost;
    }
  }

  std::map<uint32_t, uint64_t> self;
  std::map<uint32_t, uint64_t> inclusive;
};

std::map<uint32_t, uint64_t> first_column(const Costs& costs) {
  std::map<uint32_t, uint64_t> column;
  for (uint32_t row = 0; row < costs.rows(); ++row) {
    if (costs[row][0] > 0) column[row] = costs[row][0];
  }
  return column;
}

void expect_lawful(const Profile& profile) {
  validate("filtered", profile);
  for (const Breach& breach : find_breaches(profile, Scrutiny::thorough))
    ADD_FAILURE() << describe(profile, breach);
}

void check_filters(const RandomRun& run, Profile profile, const Filters& filters, bool is_exact) {
  if (filters.one_thread) keep_threads(profile, [](const Thread& row) { return row.tid == 1; });
  select_code(profile, filters.code);
  expect_lawful(profile);
  Truth truth(run, filters);
  const FunctionCosts costs(profile);
  // With own code, inlined system code need not be listed at all.
  if (filters.code.charges_own_code && costs.inclusive[RandomRun::function_count][0] == 0)
    truth.inclusive.erase(RandomRun::function_count);
  const Event event = profile.events[0];
  if (is_exact) {
    EXPECT_EQ(event, Event{"instructions"});
  }
  if (event.kind == Accuracy::exact) {
    EXPECT_EQ(first_column(costs.self), truth.self);
  }
  if (event == Event{"instructions"}) {
    EXPECT_EQ(first_column(costs.inclusive), truth.inclusive);
  }
  estimate_stacks(profile, {0});
  expect_lawful(profile);
}

TEST(Filters, KeepTheLawsAndAreRightWhereTheySayExact) {
  for (uint32_t seed = 0; seed < 16 && !HasFailure(); ++seed) {
    const RandomRun run(seed, seed % 2 == 0, seed % 4 < 2);
    std::mt19937 random(seed);
    for (uint32_t bits = 0; bits < 32 && !HasFailure(); ++bits) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", filters " << bits);
      const Filters filters = filters_numbered(bits, random);
      const bool needs_lines = filters.code.splits_inlines ||
                               (filters.code.charges_own_code && run.has_inlined_callback());
      const std::tuple<const char*, Profile, bool> recordings[] = {
          {"sampled stacks", run.stacks_only(), true},
          {"counted stacks", run.counted_stacks(), !needs_lines},
          {"arcs", run.arcs_only(), bits < 2}};
      for (const auto& [name, profile, is_exact] : recordings) {
        SCOPED_TRACE(name);
        check_filters(run, profile, filters, is_exact);
      }
    }
  }
}

TEST(Findings, AreTheLargestCostsOfOwnCode) {
  for (uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const RandomRun run(seed, seed % 2 == 0, seed % 4 < 2);
    for (Profile profile : {run.stacks_only(), run.counted_stacks(), run.arcs_only()}) {
      const std::vector<Finding> findings = Findings(profile, {}).in(0);
      charge_own_code(profile, {});
      std::map<uint32_t, uint64_t> rest = first_column(FunctionCosts(profile).self);
      ASSERT_FALSE(findings.empty());
      for (const Finding& finding : findings) {
        uint64_t on_lines = 0;
        for (const Finding::Line& line : finding.lines) {
          EXPECT_EQ(line.file, RandomRun::own_file);
          on_lines += line.cost;
        }
        EXPECT_EQ(on_lines, finding.cost);
        EXPECT_EQ(rest[finding.function.index], finding.cost);
        rest.erase(finding.function.index);
        for (const auto& [function, cost] : rest) EXPECT_LE(cost, finding.cost);
      }
    }
  }
}

// Each way of spoiling a profile breaks the law that it should, and takes the label away.
TEST(Laws, CatchEachKindOfFault) {
  using Fault = void (*)(Profile&);
  const std::pair<Law, Fault> faults[] = {
      {Law::arcs_add_up, [](Profile& p) { ++p.arcs.values(0)[0]; }},
      {Law::stacks_add_up, [](Profile& p) { ++p.stack_costs.values(0)[0]; }},
      {Law::recursion_counts_once,
       [](Profile& p) {
         p.arcs.add({{0}, {0}, {0}, 1}, p.totals());
       }},
      {Law::stacks_match_arcs,
       [](Profile& p) {
         for (StackNode& node : p.stacks) node.caller = {};
       }},
      {Law::calls_stand_at_their_sites,
       [](Profile& p) {
         for (StackNode& node : p.stacks) node.location.index -= node.location.index % 3;
       }},
  };
  for (const auto& [law, spoil] : faults) {
    Profile profile = RandomRun(1, false).counted_stacks();
    EXPECT_FALSE(admit_breaches(profile));
    spoil(profile);
    const std::vector<Breach> breaches = find_breaches(profile, Scrutiny::quick);
    ASSERT_FALSE(breaches.empty());
    EXPECT_EQ(breaches[0].law, law);
    EXPECT_TRUE(admit_breaches(profile));
    EXPECT_TRUE(profile.events[0].inclusive_is_estimated);
    EXPECT_EQ(profile.runs.begin()->notes.size(), 1U);
  }
}

TEST(Ownership, KnowsTheUsualPlacesAndTakesCorrections) {
  const auto is_own = [](const std::string& path, const OwnershipRules& rules = {},
                         const std::string& folder = "/home/me/app") {
    Profile profile;
    profile.runs.add({.working_directory = folder});
    profile.functions.add({.name = "f", .file = profile.files.add({path})});
    profile.functions.add({.name = "main", .file = profile.files.add({folder + "/main.c"})});
    return Ownership(profile, rules).is_own(FileId{0});
  };
  for (const char* path :
       {"/usr/src/rustc-1.63.0/vendor/hashbrown/src/raw/mod.rs", "/rust/deps/hashbrown/src/map.rs",
        "/home/me/.cargo/registry/src/serde/de.rs", "/home/me/.rustup/toolchains/x/vec.rs",
        "/home/me/app/build/_deps/fmt-src/format.h", "third_party/zlib/inflate.c",
        "/home/me/app/vendor/x/y.go", "/home/me/.conan2/p/b/boost/any.hpp",
        "/home/me/app/vcpkg_installed/x64-linux/include/a.h", "/home/me/go/pkg/mod/x@v1/y.go",
        "/opt/gcc/include/c++/14/vector"}) {
    EXPECT_FALSE(is_own(path)) << path;
  }
  EXPECT_TRUE(is_own("/home/me/app/vendors.c"));
  EXPECT_TRUE(is_own("/src/third_party/zlib/inflate.c", {}, "/src/third_party/zlib"));
  EXPECT_TRUE(is_own("/home/me/app/vendor/x/y.c", {{"vendor/x"}, {}}));
  EXPECT_FALSE(is_own("/home/me/app/gen/parser.c", {{}, {"gen/"}}));
  EXPECT_TRUE(is_own("/home/me/app/regen/parser.c", {{}, {"gen"}}));
  EXPECT_TRUE(is_own("/home/me/app/libs/mine/a.c", {{"libs/mine"}, {"libs"}}));
  EXPECT_FALSE(is_own("/home/me/app/libs/other/a.c", {{"libs/mine"}, {"libs"}}));
}

}  // namespace
}  // namespace tally
