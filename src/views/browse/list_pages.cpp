#include <fmt/core.h>

#include <algorithm>

#include "analysis/events.h"
#include "analysis/lookup.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/browse/page.h"
#include "views/cost_cells.h"
#include "views/findings_view.h"
#include "views/header.h"
#include "views/names.h"
#include "views/table_view.h"
#include "views/tree_view.h"

namespace tally::browse {
namespace {

Entry function_entry(const Profile& profile, const ViewOptions& options, FunctionId function) {
  return {{function}, function_label(profile, function, options.show_symbols)};
}

Page starting_on(FunctionId function, Pane pane) {
  const auto found = std::ranges::find(pane.entries, Spot{function}, &Entry::spot);
  if (found != pane.entries.end()) pane.start = static_cast<size_t>(found - pane.entries.begin());
  return {std::move(pane)};
}

bool knows_callers(const Profile& profile) {
  return !profile.stack_costs.empty() || !profile.arcs.empty();
}

constexpr std::string_view no_callers = "This profile does not say who called whom.";

// Past a third of the screen, a number says how deep a node is.
std::string indent_of(size_t depth, size_t width) {
  const size_t deepest = width / 3;
  if (depth <= deepest) return std::string(depth - 1, ' ');
  return fmt::format("{:>{}} ", depth, deepest - 1);
}

}  // namespace

void Pane::add_text(std::string_view text, Ink ink, const Spot& spot) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) {
    table.add_line(line, ink);
    entries.push_back({spot, std::string(line), entries.size()});
  }
}

Page message_page(const ViewOptions& options, std::string_view message) {
  Pane pane;
  pane.add_text(options.terminal.paragraph(message), Ink::warm);
  return {std::move(pane)};
}

Page findings_page(Analyses& analyses, const ViewOptions& options) {
  const Profile& profile = analyses.profile();
  Pane pane;
  pane.add_text(render_header(profile, options.events, options.terminal));
  if (has_only_totals(profile)) return {std::move(pane)};
  const std::vector<Finding>& findings = analyses.findings(options.main_event());
  const bool has_estimate = std::ranges::any_of(findings, &Finding::is_estimate);
  pane.add_text(findings.empty() ? " \nNothing stands out."
                : has_estimate   ? " \nWhere to look (~ marks an estimate)"
                                 : " \nWhere to look",
                Ink::bold);
  if (!findings.empty()) pane.start = pane.entries.size();
  for (const Finding& finding : findings) {
    Spot spot{finding.function};
    if (!finding.lines.empty())
      spot = {spot.function, finding.lines[0].file, finding.lines[0].line};
    const std::string text = render_finding(profile, options, finding);
    const size_t title = text.find('\n') + 1;
    pane.add_text(text.substr(0, title), Ink::bold, spot);
    if (title < text.size()) pane.add_text(text.substr(title), Ink::plain, spot);
  }
  return {std::move(pane)};
}

Page functions_page(Analyses& analyses, const ViewOptions& options, const Spot& spot) {
  const Profile& profile = analyses.profile();
  if (has_only_totals(profile)) return message_page(options, "This profile has only totals.");
  const Breakdown& costs = analyses.costs_by(Grouping::function);
  const std::vector<uint32_t> rows = ranked_rows(costs, options.main_event(), options.sort);
  constexpr std::string_view orders[] = {"self cost", "inclusive cost", "calls", "name"};
  Pane pane{fmt::format("{}, by {}", counted(rows.size(), "function"),
                        orders[static_cast<size_t>(options.sort)]),
            table_of_rows(profile, options, costs, rows)};
  for (const uint32_t row : rows)
    pane.entries.push_back(function_entry(profile, options, costs.rows[row].function));
  return starting_on(spot.function, std::move(pane));
}

Page tree_page(Analyses& analyses, const ViewOptions& options, TreeDirection direction) {
  const Profile& profile = analyses.profile();
  if (!knows_callers(profile)) return message_page(options, no_callers);
  auto& [tree, open] = analyses.tree(options.main_event(), direction);
  const Event& event = profile.events[options.main_event()];
  const uint64_t total = tree[FunctionTree::root].cost;
  const bool is_upward = direction == TreeDirection::bottom_up;
  Pane pane{
      fmt::format("{}{}", is_upward ? "Self costs, then their callers" : "Callers, then callees",
                  tree.is_estimate() ? "; estimated from the costs of calls" : ""),
      TextTable({{is_upward ? "self" : "inclusive", false, 2},
                 {"%"},
                 {"self", false, 1},
                 {"function", true, 0, Cut::end}},
                60)};
  for (std::vector<uint32_t> pending = {FunctionTree::root}; !pending.empty();) {
    const uint32_t index = pending.back();
    pending.pop_back();
    if (open.contains(index)) {
      const std::vector<uint32_t> children = tree.children(index);
      pending.insert(pending.end(), children.rbegin(), children.rend());
    }
    if (index == FunctionTree::root) continue;
    const FunctionTree::Node node = tree[index];
    Entry entry = function_entry(profile, options, node.function);
    entry.key = index;
    const char* mark = !node.has_children ? "  " : open.contains(index) ? "- " : "+ ";
    pane.table.add_row({cost_cell(node.cost, event),
                        share_cell(node.cost, total),
                        node.self > 0 ? share_cell(node.self, total) : TextTable::Cell{},
                        {indent_of(node.depth, options.terminal.width) + mark + entry.text}});
    pane.entries.push_back(std::move(entry));
  }
  return {std::move(pane)};
}

Page calls_page(Analyses& analyses, const ViewOptions& options, const Spot& spot) {
  const Profile& profile = analyses.profile();
  if (!knows_callers(profile)) return message_page(options, no_callers);
  CallsTable calls = calls_around(profile, options, analyses.graph(), spot.function);
  Pane pane{"< callers and > callees of " + function_label(profile, spot.function),
            std::move(calls.table)};
  for (const auto& [function, site] : calls.rows) {
    Entry entry = function_entry(profile, options, function);
    const Position position = outermost_position_at(profile, site);
    entry.spot = {function, position.file, position.line};
    entry.key = pane.entries.size();
    pane.entries.push_back(std::move(entry));
  }
  return starting_on(spot.function, std::move(pane));
}

Page help_page() {
  Pane pane{"Keys"};
  pane.add_text(R"(1 2 3 4      findings, functions, top-down tree, bottom-up tree
5 6          callers and callees, and code, of the function at the cursor
7            the data that was touched, after 'tally sim --data'
Enter        go to the code, to a caller or callee, into a call, or into data
Backspace    go back; so do Escape and b
Up Down      move; so do k and j, Page Up and Page Down, Home and End
Right Left   open and close a branch of a tree, or move along long code
/            search; Escape ends it
n N          next and previous match or, in code, next and previous by cost
s            sort the functions by self cost, inclusive cost, calls or name
e E          next and previous event
o            charge libraries and headers to your own code, or do not
Tab          switch between source and assembly
a            hide or show the assembly
v            open $VISUAL or $EDITOR at the line
q            quit)");
  return {std::move(pane)};
}

}  // namespace tally::browse
