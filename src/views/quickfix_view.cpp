#include "views/quickfix_view.h"

#include <map>

#include "analysis/findings.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "symbols/source_files.h"
#include "views/names.h"

namespace tally {
namespace {

class QuickfixList {
public:
  QuickfixList(const Profile& profile, const ViewOptions& options)
      : profile_(profile),
        options_(options),
        event_(profile.events[options.main_event()]),
        total_(profile.totals()[options.main_event()]) {}

  std::string share(uint64_t cost) const { return format_share(cost, total_); }

  // "12.3% of cpu_time (120 ms, sampled) in work"
  std::string describe(uint64_t cost, FunctionId function, bool is_estimate = false) const {
    const Accuracy kind = is_estimate ? Accuracy::estimated : event_.kind;
    return fmt::format("{} of {} ({}{}) in {}", share(cost), event_.name, format_cost(cost, event_),
                       kind == Accuracy::exact ? "" : fmt::format(", {}", name_of(kind)),
                       function_label(profile_, function, options_.show_symbols));
  }

  void add(FileId file, uint32_t line, const std::string& message) {
    const auto [entry, is_new] = paths_.try_emplace(file);
    if (is_new) {
      const SourceText found = find_source(profile_.files[file], options_.source_folders);
      entry->second = relative_path(found.path.empty() ? profile_.files[file].path : found.path);
    }
    text_ += printable(fmt::format("{}:{}: {}", entry->second, line, message)) + '\n';
  }

  std::string finish() {
    if (text_.empty()) {
      fail("no source line has any {}{}; quickfix rows need a program compiled with -g",
           event_.name, options_.is_restricted() ? " there" : "");
    }
    return std::move(text_);
  }

private:
  const Profile& profile_;
  const ViewOptions& options_;
  const Event& event_;
  uint64_t total_;
  std::map<FileId, std::string> paths_;
  std::string text_;
};

// Some formats do not say where a function is declared. Its first line that ran stands in.
std::vector<Position> starts_of_functions(const Profile& profile) {
  std::vector<Position> starts;
  for (const Function& function : profile.functions)
    starts.push_back({{}, function.file, function.line});
  for (const Position& position : profile.positions) {
    Position& start = starts[position.function.index];
    if (profile.functions[position.function].line != 0 || position.line == 0) continue;
    if (!start.file) start.file = position.file;
    if (position.file == start.file && (start.line == 0 || position.line < start.line))
      start.line = position.line;
  }
  return starts;
}

}  // namespace

std::string render_quickfix(const Profile& profile, const ViewOptions& options) {
  const size_t event = options.main_event();
  const Breakdown costs = break_down(profile, options.by);
  const std::vector<Position> starts = starts_of_functions(profile);
  QuickfixList list(profile, options);
  size_t rows = 0;
  for (const uint32_t index : ranked_rows(costs, event, options.sort)) {
    const Breakdown::Row& row = costs.rows[index];
    const Position place = options.by == Grouping::function ? starts[row.function.index]
                                                            : Position{{}, row.file, row.line};
    const uint64_t self = costs.self[index][event];
    const uint64_t inclusive = costs.has_inclusive[event] ? costs.inclusive[index][event] : self;
    if (!place.file || place.line == 0 || !options.shows(place.file) ||
        !options.shows(row.function) || (options.sort == SortKey::self ? self : inclusive) == 0) {
      continue;
    }
    if (rows++ == options.limit_or(30)) break;
    std::string message = list.describe(self, row.function);
    if (inclusive > self) {
      message += fmt::format("; {}{} with calls",
                             profile.events[event].inclusive_is_estimated ? "about " : "",
                             list.share(inclusive));
    }
    list.add(place.file, place.line, message);
  }
  return list.finish();
}

std::string render_quickfix_findings(const Profile& profile, const ViewOptions& options) {
  constexpr size_t most_lines = 3;
  QuickfixList list(profile, options);
  for (const Finding& finding : Findings(profile, options.ownership).in(options.main_event())) {
    for (size_t rank = 0; rank < std::min(most_lines, finding.lines.size()); ++rank) {
      const Finding::Line& line = finding.lines[rank];
      if (rank > 0 && line.cost < finding.cost / 8) break;
      std::string message = list.describe(line.cost, finding.function, finding.is_estimate);
      for (const auto& [label, reason] : finding.reasons) {
        if (rank == 0 && !label.empty()) message += fmt::format("; {}: {}", label, reason);
      }
      list.add(line.file, line.line, message);
    }
  }
  return list.finish();
}

}  // namespace tally
