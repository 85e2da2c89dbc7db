#include "analysis/diff.h"

#include <unistd.h>

#include <charconv>
#include <cmath>
#include <utility>

#include "analysis/benchmarks.h"
#include "analysis/data_rows.h"
#include "analysis/events.h"
#include "analysis/heap_sites.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "profile/fractions.h"
#include "profile/run_files.h"
#include "symbols/function_glob.h"
#include "views/diff_view.h"
#include "views/html/html_view.h"
#include "views/progress.h"

namespace tally {
namespace {

const std::vector<std::string> diff_formats = {"text", "json", "markdown", "html"};

double parse_percent(std::string_view text) {
  const char* end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  double percent = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, percent);
  if (error != std::errc{} || stop != end || !std::isfinite(percent) || percent < 0) {
    fail("--max-increase {}: expected a percentage such as 2% or 0.5%", text);
  }
  return percent;
}

class DiffCommand {
public:
  explicit DiffCommand(const Arguments& arguments) {
    options_.value("files", files_, "OLD NEW", "The two profiles");
    options_.value("--max-increase", max_increase_, "PERCENT",
                   "Exit with 1 if the cost grew by more");
    options_.value("--focus", focus_, "GLOB",
                   "Judge these functions with their callees, not the total");
    options_.choice("--by", by_, {"benchmark", "region", "process", "data", "field"},
                    "Judge each, not the total (default for benchmarks); or list data or fields");
    options_.value("-o,--output", output_, "FILE",
                   "Where to write; the extension picks the format");
    options_.choice("--format", format_, diff_formats, "The format (default: text)");
    options_.flag("--json", json_, "The same as --format json");
    options_.flag("--markdown", markdown_, "The same as --format markdown");
    options_.value("-n,--limit", view_.limit, "N",
                   "How many functions and lines to show; 0 for all");
    options_.value("-I,--source-dir", view_.source_folders, "FOLDER", "Also look for sources here");
    options_.flag("--no-source", no_source_, "Leave source text and assembly out of a web page");
    options_.flag("--force", force_, "Compare profiles that were recorded differently");
    options_.parse(arguments);
    if (files_.size() != 2) fail("expected two profiles, OLD and NEW (see 'tally diff --help')");
    if (options_.given("--max-increase")) limit_ = parse_percent(max_increase_);
    if (by_ == name_of(Grouping::data) || by_ == name_of(Grouping::field)) {
      if (!focus_.empty()) fail("--by {} lists all of the program's, and takes no --focus", by_);
      view_.data_by = enum_named<Grouping>(grouping_names(), std::exchange(by_, ""));
    }
    if (json_ || markdown_) format_ = json_ ? "json" : "markdown";
    if (format_.empty()) format_ = format_of_path(output_, diff_formats);
    check_result_path(output_, files_);
  }

  int run() {
    Profile before = reading_.load_unscaled({files_[0]});
    Profile after = reading_.load_unscaled({files_[1]});
    check_spares_code(output_, before);
    check_spares_code(output_, after);
    match_fractions(files_[0], before, after);
    match_fractions(files_[1], after, before);
    const std::vector<size_t> events = reading_.events(before);
    if (events.empty()) fail("{}: this profile has no events", files_[0]);
    // Two snapshots of a heap are compared by what is live.
    const bool takes_first = reading_.event_words().empty() && !shows_live_bytes(before);
    const std::string& event = before.events[takes_first ? 0 : events[0]].name;
    if (const std::string reason = why_not_comparable(before, after, event, force_);
        !reason.empty()) {
      fail("{} and {} are not comparable: {}", files_[0], files_[1], reason);
    }

    std::optional<Progress> progress("comparing");
    compare_parts(before, after, event);
    Diff diff(before, after, event);
    settle_view(diff, events);
    compare_data(diff);
    const std::string text = render(diff);
    progress.reset();
    write_result(output_, text);

    if (view_.passed()) return 0;
    if (format_ != "text" || !writes_to_standard_output()) {
      for (const std::string& verdict : describe_gates(diff, view_)) {
        if (is_failure(verdict)) print_message(verdict);
      }
    }
    return 1;
  }

private:
  bool writes_to_standard_output() const { return output_.empty() || output_ == "-"; }

  void compare_parts(Profile& before, Profile& after, const std::string& event) {
    if (by_.empty() && !after.benchmarks.empty()) by_ = name_of(Grouping::benchmark);
    // Without --by, regions are shown but the total is judged.
    const bool shows_regions = by_.empty() && !before.regions.empty() && !after.regions.empty();
    if (shows_regions || !by_.empty()) {
      const auto by =
          shows_regions ? Grouping::region : enum_named<Grouping>(grouping_names(), by_);
      view_.parts.emplace(before, after, event, by, shows_regions ? std::nullopt : limit_,
                          reading_.ownership());
    }
    keep_common_benchmarks(before, after);
    scale_to_one_iteration(before);
    scale_to_one_iteration(after);
  }

  void compare_data(const Diff& diff) {
    if (has_data_costs(diff.before) && has_data_costs(diff.after)) {
      if (focus_.empty()) view_.data.emplace(diff, view_.ownership);
    } else if (view_.data_by) {
      fail("{} does not say which data was touched: record it with 'tally sim --data'",
           files_[has_data_costs(diff.before) ? 1 : 0]);
    }
  }

  void settle_view(Diff& diff, const std::vector<size_t>& old_events) {
    view_.ownership = reading_.ownership();
    view_.names = {files_[0], files_[1]};
    if (writes_to_standard_output()) view_.terminal = Terminal::on(STDOUT_FILENO);
    if (view_.limit == 0) view_.limit = SIZE_MAX;
    for (size_t event = 1; event < diff.events.size(); ++event) {
      if (std::ranges::count(old_events, diff.events[event].before) > 0)
        view_.events.push_back(event);
    }
    const auto matching = [&](const std::vector<std::string>& globs) {
      return Both<std::vector<bool>>{functions_matching(diff.before, globs),
                                     functions_matching(diff.after, globs)};
    };
    if (focus_.empty() && by_.empty() && limit_) view_.gates.push_back({"", diff.total(), limit_});
    for (const std::string& glob : focus_)
      view_.gates.push_back({glob, diff.cost_below(glob, matching({glob})), limit_});
    if (!focus_.empty()) diff.keep_below(matching(focus_));
  }

  std::string render(const Diff& diff) const {
    if (format_ == "json") return render_diff_json(diff, view_);
    if (format_ == "markdown") return render_diff_markdown(diff, view_);
    if (format_ == "html") return render_diff_html(diff, view_, no_source_);
    return render_diff_text(diff, view_);
  }

  Options options_{"diff", "Show what changed between two profiles, and fail if the cost grew."};
  Reading reading_{options_, false};
  std::vector<std::string> files_;
  std::vector<std::string> focus_;
  std::string by_;
  std::string max_increase_;
  std::optional<double> limit_;
  std::string output_;
  std::string format_;
  bool json_ = false;
  bool markdown_ = false;
  bool force_ = false;
  bool no_source_ = false;
  DiffViewOptions view_;
};

}  // namespace

int run_diff(const Arguments& arguments) { return DiffCommand(arguments).run(); }

}  // namespace tally
