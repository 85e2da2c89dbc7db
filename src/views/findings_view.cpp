#include "views/findings_view.h"

#include <fmt/core.h>

#include "analysis/findings.h"
#include "analysis/lookup.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/listing.h"
#include "views/names.h"

namespace tally {
namespace {

class FindingsView {
public:
  FindingsView(const Profile& profile, const ViewOptions& options)
      : profile_(profile), options_(options), total_(profile.totals()[options.main_event()]) {}

  // A share in the margin, and text that is cut to fit beside it.
  std::string row(const std::string& share, std::string_view text, Ink ink, Cut cut) const {
    constexpr size_t margin = 9;
    const Terminal& terminal = options_.terminal;
    return terminal.paint(
               ink, fmt::format("{:>{}}  {}", share, margin - 2,
                                cut_to_width(printable(text), terminal.width - margin, cut))) +
           "\n";
  }

  std::string render(const Finding& finding) const {
    std::string text = row((finding.is_estimate ? "~" : "") + format_share(finding.cost, total_),
                           title_of(finding), Ink::bold, Cut::middle);
    constexpr size_t most_lines = 3;
    for (size_t rank = 0; rank < std::min(most_lines, finding.lines.size()); ++rank) {
      const Finding::Line& line = finding.lines[rank];
      if (rank > 0 && line.cost < std::max(finding.cost / 8, total_ / 20)) break;
      text += row("", describe(line), Ink::plain, Cut::end);
    }
    std::string facts;
    for (const auto& [label, reason] : finding.reasons) {
      if (label.empty()) facts += reason + ". ";
      if (!label.empty()) text += wrapped(fmt::format("{}: {}", label, reason), Ink::warm);
    }
    return text + wrapped(trim(facts), Ink::faint);
  }

private:
  std::string wrapped(std::string_view text, Ink ink) const {
    constexpr std::string_view margin = "         ";
    Terminal narrower = options_.terminal;
    narrower.width -= margin.size();
    const std::string paragraph = narrower.paragraph(text, ink);
    std::string lines;
    for (const std::string_view line : split(paragraph, '\n')) {
      if (!line.empty()) lines.append(margin).append(line) += '\n';
    }
    return lines;
  }

  std::string title_of(const Finding& finding) const {
    const std::string name = function_label(profile_, finding.function, options_.show_symbols);
    if (finding.lines.empty()) {
      const ModuleId module = profile_.functions[finding.function].module;
      const std::string_view file = base_name(path_of(profile_, module));
      return name.starts_with(file) ? name : fmt::format("{}, in {}", name, file);
    }
    const FunctionId inlined = finding.lines[0].inlined;
    return inlined ? fmt::format("{}, with {} inlined", name, function_label(profile_, inlined))
                   : name;
  }

  // The text is shown only if the file may be the one that ran.
  std::string describe(const Finding::Line& line) const {
    const SourceLines source(profile_.files[line.file], options_.source_folders);
    const bool has_changed = source.state() == SourceText::State::changed;
    return std::string(trim(fmt::format(
        "{} ({})  {}", line_label(profile_, {{}, line.file, line.line}),
        format_share(line.cost, total_), has_changed ? "" : trim(source.line(line.line)))));
  }

  const Profile& profile_;
  const ViewOptions& options_;
  uint64_t total_;
};

}  // namespace

std::string render_finding(const Profile& profile, const ViewOptions& options,
                           const Finding& finding) {
  return FindingsView(profile, options).render(finding);
}

std::string render_findings(const Profile& profile, const ViewOptions& options, size_t most) {
  if (profile.events.empty()) return {};
  std::vector<Finding> findings = Findings(profile, options.ownership).in(options.main_event());
  size_t rank = 0;
  std::erase_if(findings,
                [&](const Finding& finding) { return rank++ >= most && !finding.is_about_data; });
  if (findings.empty()) return {};
  const bool has_estimate = std::ranges::any_of(findings, &Finding::is_estimate);
  std::string text = options.terminal.paragraph(
      fmt::format("Where to look, by {}{}", profile.events[options.main_event()].name,
                  has_estimate ? " (~ marks an estimate)" : ""),
      Ink::bold);
  const FindingsView view(profile, options);
  for (const Finding& finding : findings) text += view.render(finding);
  return text;
}

}  // namespace tally
