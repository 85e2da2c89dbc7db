#include <gtest/gtest.h>

#include <map>
#include <set>

#include "analysis/function_costs.h"
#include "base/error.h"
#include "base/gzip.h"
#include "formats/escapes.h"
#include "formats/formats.h"
#include "profile/validate.h"
#include "unit/analysis/random_run.h"

namespace tally {
namespace {

// Made of what means something in one format or another.
std::string awkward_name(std::mt19937_64& random) {
  using namespace std::string_view_literals;
  constexpr std::string_view pieces[] = {
      "f",  "(12)", "(",    ")",     " ",    " 7",     " 1.5",   ";",         "\n",      "\r",
      "\t", "'",    "'2",   "#",     "# ",   "\xe9",   "\xc3",   "é",         "\\",      "\\x3b",
      "<",  ">",    "::",   "(int)", "0x1f", "+0x1",   "???",    "@@V2",      ".isra.0", "(root)",
      "=",  ":",    "\0"sv, "__GI_", "_Z",   "\ufeff", "\u0085", "1.000000:", "events:", "_MOD_"};
  std::string name;
  for (size_t count = 1 + random() % 4; count > 0; --count)
    name += pieces[random() % std::size(pieces)];
  return name;
}

Profile with_awkward_names(Profile profile, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::set<std::string> names;
  for (Function& function : profile.functions) {
    do {
      function.name = awkward_name(random) + (seed % 8 == 0 ? " 1" : "");
    } while (!names.insert(function.name).second);
    function.symbol.clear();
  }
  for (SourceFile& file : profile.files) file.path = awkward_name(random) + ".c";
  return profile;
}

Profile through(const ProfileWriter& writer, const Profile& profile) {
  std::string bytes = collect_bytes([&](const ByteSink& out) { writer.write(profile, {}, out); });
  if (is_gzip(bytes)) bytes = gunzip("out", bytes);
  const ProfileReader* reader = reader_for(bytes);
  if (reader == nullptr) fail("not recognised: {}", bytes.substr(0, 200));
  Profile read = reader->read("out", bytes, {});
  validate("out", read);
  return read;
}

auto costs_of_names(const Profile& profile, bool with_inclusive) {
  const FunctionCosts costs(profile);
  std::map<std::string, std::pair<uint64_t, uint64_t>> figures;
  for (uint32_t function = 0; function < profile.functions.size(); ++function) {
    if (costs.self[function][0] == 0) continue;
    auto& [self, inclusive] = figures[profile.functions[{function}].name];
    self += costs.self[function][0];
    inclusive += with_inclusive ? costs.inclusive[function][0] : 0;
  }
  return figures;
}

class RoundTrip : public testing::TestWithParam<std::string_view> {};

TEST_P(RoundTrip, KeepsTotalsAndNames) {
  const auto writer = std::ranges::find(profile_writers(), GetParam(), &ProfileWriter::name);
  for (uint64_t seed = 0; seed < 120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const RandomRun run(seed, true);
    const bool has_stacks = seed % 3 != 0;
    const Profile profile = with_awkward_names(has_stacks ? run.both() : run.arcs_only(), seed);
    const Profile read = through(*writer, profile);
    const bool keeps_inclusive = GetParam() != "cachegrind" && has_stacks;
    EXPECT_EQ(read.totals(), profile.totals());
    EXPECT_EQ(costs_of_names(read, keeps_inclusive), costs_of_names(profile, keeps_inclusive));
  }
}

INSTANTIATE_TEST_SUITE_P(Exports, RoundTrip,
                         testing::Values("tally", "pprof", "folded", "callgrind", "cachegrind"));

TEST(Escapes, LeaveOrdinaryTextAlone) {
  EXPECT_EQ(escaped("std::map<é, int>::at (a.h:3)", ";"), "std::map<é, int>::at (a.h:3)");
  EXPECT_EQ(escaped("[u8; 4]\n", ";"), "[u8\\x3b 4]\\x0a");
  EXPECT_EQ(unescaped("dev-disk\\x2dby"), "dev-disk\\x2dby");
}

}  // namespace
}  // namespace tally
