#include <gtest/gtest.h>

#include "analysis/estimated_stacks.h"
#include "analysis/events.h"
#include "analysis/selection.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "profile/validate.h"
#include "symbols/function_glob.h"
#include "unit/profile/random_profile.h"
#include "views/branch_view.h"
#include "views/diff_view.h"
#include "views/findings_view.h"
#include "views/graph_view.h"
#include "views/json_view.h"
#include "views/listing.h"
#include "views/summary.h"
#include "views/table_view.h"
#include "views/tree_view.h"

namespace tally {
namespace {

Profile symbolized_at_random(uint64_t seed) {
  Profile profile = RandomProfile(seed).make(1 + seed % 30);
  for (Location& location : profile.locations) {
    if (!location.function) location.function = {0};
  }
  if (seed % 2 == 0) split_inlines(profile);
  if (seed % 3 == 0)
    keep_stacks(profile, functions_matching(profile, {"[!a-m]*"}),
                functions_matching(profile, {"*z*"}));
  if (seed % 5 == 0) charge_own_code(profile, {});
  if (seed % 7 == 0) estimate_stacks(profile, {0, 1, 2});
  validate("selected", profile);
  return profile;
}

void expect_tame(std::string_view text, size_t width) {
  for (const std::string_view line : split(text, '\n')) {
    EXPECT_EQ(printable(line), line);
    EXPECT_LE(display_width(line), width) << line;
  }
}

TEST(Views, AnyProfileGivesPrintableLinesThatFit) {
  for (uint64_t seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const Profile profile = symbolized_at_random(seed);
    ViewOptions options{
        {80 + seed}, choose_events(profile, {"all"}), static_cast<Grouping>(seed % 8)};
    options.show_branches = options.show_calls = options.show_instructions = true;
    for (const auto render : {render_table, render_tree, render_callers, render_source,
                              render_assembly, render_branches}) {
      try {
        expect_tame(render(profile, options), options.terminal.width);
      } catch (const Error& error) {
        EXPECT_TRUE(std::string_view(error.what()).starts_with("this profile ")) << error.what();
      }
    }
    expect_tame(render_findings(profile, options), options.terminal.width);
    expect_tame(render_summary(profile, "", options.terminal), options.terminal.width);
    expect_tame(render_json(profile, options), SIZE_MAX);
    expect_tame(render_graph(profile, {}, "dot"), SIZE_MAX);

    Profile other = symbolized_at_random(seed + 1);
    other.events = profile.events;
    const Diff diff(profile, other, "instructions");
    expect_tame(render_diff_text(diff, {.terminal = options.terminal}), options.terminal.width);
    expect_tame(render_diff_markdown(diff, {}), SIZE_MAX);
    EXPECT_TRUE(Diff(profile, profile, "instructions").lines.empty());
  }
}

TEST(Views, WidthIsThatOfTheTerminal) {
  EXPECT_EQ(display_width("naïve → 名前"), 12U);
  EXPECT_EQ(display_width("e\u0301\ufffd"), 2U);
  EXPECT_EQ(cut_to_width("名前名前名前", 6, Cut::middle), "名…前");
}

TEST(Views, RareOutcomesAreNeverRoundedAway) {
  EXPECT_EQ(format_probability(0, 10), "0%");
  EXPECT_EQ(format_probability(10, 10), "100%");
  EXPECT_EQ(format_probability(1, 3), "33.3%");
  EXPECT_EQ(format_probability(13, 1000000), "0.0013%");
  EXPECT_EQ(format_probability(999987, 1000000), "99.9987%");
  EXPECT_EQ(format_share(1, 1000000), "<0.1%");
  EXPECT_EQ(format_share(999999, 1000000), "99.9%");
}

TEST(Views, BriefNumbersHaveThreeDigits) {
  EXPECT_EQ(format_brief_count(9999), "9,999");
  EXPECT_EQ(format_brief_count(999499), "999k");
  EXPECT_EQ(format_brief_count(999500), "1.00M");
  EXPECT_EQ(format_brief_count(UINT64_MAX), "18.4E");
  EXPECT_EQ(format_duration(12345678), "12.3 ms");
}

}  // namespace
}  // namespace tally
