#include "views/summary.h"

#include <fmt/core.h>

#include "analysis/benchmarks.h"
#include "analysis/data_rows.h"
#include "analysis/events.h"
#include "analysis/laws.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "views/benchmark_view.h"
#include "views/findings_view.h"
#include "views/header.h"
#include "views/heap_view.h"
#include "views/table_view.h"

namespace tally {
namespace {

std::string heap_summary(const Profile& profile, const ViewOptions& options) {
  const std::string chart = render_heap_chart(profile, options);
  const std::string findings = render_findings(profile, options);
  return chart + (chart.empty() || findings.empty() ? "" : "\n") + findings;
}

std::string summary_of(const Profile& profile, const std::string& path, const Terminal& terminal) {
  const ViewOptions options{
      .terminal = terminal, .events = choose_events(profile, {}), .limit = 10};
  std::string text = "\n" + render_header(profile, options.events, terminal);
  // Time and counts together say why a place is slow, which is worth a longer summary.
  const std::optional<size_t> time = sampled_time_beside_counts(profile);
  if ((time && profile.totals()[*time] > 0) || has_data_costs(profile))
    text += "\n" + render_findings(profile, options, 3);
  const std::string overview = is_heap_profile(profile)     ? heap_summary(profile, options)
                               : profile.benchmarks.empty() ? render_overview(profile, options)
                                                            : render_benchmarks(profile, options);
  if (!overview.empty()) text += "\n" + overview;
  if (path.empty()) return text;
  // Not wrapped, so that the command can be copied.
  return text + fmt::format("\nProfile written. To see more: tally report {}{}\n",
                            printable(command_line({path})),
                            profile.benchmarks.empty() ? "" : " --benchmark NAME");
}

}  // namespace

std::string render_summary(const Profile& profile, const std::string& path,
                           const Terminal& terminal) {
  if (!profile.benchmarks.empty()) {
    Profile scaled = profile;
    scale_to_one_iteration(scaled);
    scaled.runs = profile.runs;  // the notes on rounding do not bear on these rows
    scaled.events = profile.events;
    for (Event& event : scaled.events) event.inclusive_is_estimated = false;
    return summary_of(scaled, path, terminal);
  }
  if (find_breaches(profile, Scrutiny::quick).empty()) return summary_of(profile, path, terminal);
  Profile labelled = profile;
  admit_breaches(labelled);
  return summary_of(labelled, path, terminal);
}

}  // namespace tally
