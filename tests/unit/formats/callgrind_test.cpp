#include <gtest/gtest.h>

#include <map>
#include <tuple>

#include "analysis/function_costs.h"
#include "formats/callgrind/reader.h"
#include "formats/callgrind/writer.h"
#include "profile/validate.h"
#include "unit/analysis/random_run.h"
#include "unit/profile/random_profile.h"

namespace tally {
namespace {

auto figures_by_name(const Profile& profile) {
  const FunctionCosts costs(profile);
  std::map<std::string, std::tuple<uint64_t, uint64_t, uint64_t>> figures;
  for (uint32_t function = 0; function < profile.functions.size(); ++function) {
    if (!costs.ran({function})) continue;
    figures[profile.functions[{function}].name] = {
        costs.self[function][0], costs.inclusive[function][0], costs.calls[function]};
  }
  return figures;
}

TEST(Callgrind, EveryWayOfWritingReadsBack) {
  for (uint32_t seed = 0; seed < 96; ++seed) {
    SCOPED_TRACE(seed);
    const RandomRun run(seed, true);
    const Profile profile = seed % 3 == 0 ? run.stacks_only() : run.both();
    const CallgrindOptions options{.dump_instr = (seed & 1) != 0,
                                   .dump_line = (seed & 2) != 0,
                                   .compress_strings = (seed & 4) != 0,
                                   .compress_positions = (seed & 8) != 0,
                                   .separate_callers = seed / 32};
    const Profile read = read_callgrind("out", write_callgrind(profile, options));
    validate("out", read);
    EXPECT_EQ(figures_by_name(read), figures_by_name(profile));
    EXPECT_EQ(read.has_call_counts, profile.has_call_counts);
    EXPECT_EQ(read.events, profile.events);
  }
}

TEST(Callgrind, PartsOfOneFileAddUp) {
  const Profile first = RandomRun(1, true).arcs_only();
  const Profile second = RandomRun(2, true).arcs_only();
  const std::string text =
      write_callgrind(first, {.thread = 1}) +
      write_callgrind(second, {.part = 2, .continues_file = true, .thread = 2});
  const Profile read = read_callgrind("out", text);
  EXPECT_EQ(read.totals()[0], first.totals()[0] + second.totals()[0]);
  EXPECT_EQ(read.threads.size(), 2U);
  EXPECT_TRUE(read.runs.begin()->notes.empty());
}

TEST(Callgrind, AnyProfileKeepsItsTotals) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Profile profile = RandomProfile(seed, 52).make(20);
    for (Location& location : profile.locations) {
      if (!location.function) location.function = {0};
    }
    EXPECT_EQ(read_callgrind("out", write_callgrind(profile)).totals(), profile.totals());
    EXPECT_EQ(read_callgrind("out", write_cachegrind(profile)).totals(), profile.totals());
  }
}

}  // namespace
}  // namespace tally
