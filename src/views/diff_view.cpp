#include "views/diff_view.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analysis/events.h"
#include "analysis/lookup.h"
#include "analysis/own_diff.h"
#include "analysis/startup.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/change_cells.h"
#include "views/cost_cells.h"
#include "views/data_diff_view.h"
#include "views/header.h"
#include "views/listing.h"
#include "views/names.h"
#include "views/part_view.h"

namespace tally {
namespace {

class DiffTables {
public:
  DiffTables(const Diff& diff, const DiffViewOptions& options) : diff_(diff), options_(options) {}

  std::string title() const {
    return fmt::format("{} → {}", options_.names.before, options_.names.after);
  }

  TextTable totals() const {
    TextTable table({{"event", true}, {"old"}, {"new"}, {"change"}, {"%"}, {"accuracy", true}});
    for (const size_t index : options_.events) {
      const Event& event = diff_.event(index);
      const Both<uint64_t> cost = diff_.total(index);
      table.add_row({{event.name},
                     cost_cell(cost.before, event),
                     cost_cell(cost.after, event),
                     change_cell(cost, event),
                     relative_cell(cost),
                     {accuracy(index)}});
    }
    return table;
  }

  std::optional<TextTable> functions() const {
    const std::vector<bool> startup = startup_frames(diff_.after, diff_.new_costs);
    std::vector<Diff::FunctionPair> changed;
    std::ranges::copy_if(diff_.functions, std::back_inserter(changed),
                         [&](Diff::FunctionPair function) {
                           if (magnitude(diff_.self(function)) > 0) return true;
                           return magnitude(diff_.inclusive(function)) > 0 && function.after &&
                                  !startup[function.after.index];
                         });
    if (changed.empty()) return std::nullopt;
    const Event& event = diff_.event();
    TextTable table({{"self\nchange"},
                     {"%"},
                     {"old", false, 2},
                     {"new", false, 2},
                     {"inclusive\nchange", false, 1},
                     {"calls\nchange", false, 1},
                     {"function", true},
                     {"module", true, 3}});
    for (size_t row = 0; row < std::min(changed.size(), options_.limit); ++row) {
      const Diff::FunctionPair function = changed[row];
      const Profile& profile = diff_.profile_of(function);
      const Both<uint64_t> self = diff_.self(function);
      const bool calls_changed = diff_.has_calls() && magnitude(diff_.calls(function)) > 0;
      table.add_row({change_cell(self, event),
                     relative_cell(self),
                     cost_cell(self.before, event),
                     cost_cell(self.after, event),
                     diff_.has_inclusive() ? change_cell(diff_.inclusive(function), event) : Cell{},
                     calls_changed ? change_cell(diff_.calls(function), {}) : Cell{},
                     {function_label(profile, Diff::id_of(function))},
                     {std::string(base_name(
                          path_of(profile, profile.functions[Diff::id_of(function)].module))),
                      Ink::faint}});
    }
    add_rest(table, changed.size(), "more function");
    return table;
  }

  std::optional<TextTable> lines() {
    if (diff_.lines.empty()) return std::nullopt;
    const Event& event = diff_.event();
    TextTable table({{"change"},
                     {"old", false, 1},
                     {"new", false, 1},
                     {"line", true},
                     {"function", true, 2},
                     {"source", true, 0, Cut::end}});
    for (size_t row = 0; row < std::min(diff_.lines.size(), options_.limit); ++row) {
      const Diff::Line& line = diff_.lines[row];
      const Diff::FunctionPair function = diff_.functions[line.function];
      table.add_row({change_cell(line.cost, event),
                     cost_cell(line.cost.before, event),
                     cost_cell(line.cost.after, event),
                     {place(line)},
                     {function_label(diff_.profile_of(function), Diff::id_of(function))},
                     {source(line), Ink::faint}});
    }
    add_rest(table, diff_.lines.size(), "more line");
    return table;
  }

private:
  using Cell = TextTable::Cell;

  // The counts of samples vary about as a Poisson variable does.
  std::string accuracy(size_t index) const {
    const Event event = diff_.event(index);
    const auto old_samples =
        static_cast<double>(sample_count(diff_.before, diff_.events[index].before));
    const auto new_samples =
        static_cast<double>(sample_count(diff_.after, diff_.events[index].after));
    if (event.kind != Accuracy::sampled || old_samples == 0 || new_samples == 0)
      return describe_accuracy(event);
    return fmt::format("sampled, ±{:.1f}%", 196 * std::sqrt(1 / old_samples + 1 / new_samples));
  }

  void add_rest(TextTable& table, size_t rows, std::string_view noun) const {
    if (rows > options_.limit)
      table.add_line("… and " + counted(rows - options_.limit, noun), Ink::faint);
  }

  std::string place(const Diff::Line& line) const {
    if (line.line.after == 0)
      return line_label(diff_.before, {{}, line.file.before, line.line.before}) + " (old)";
    const std::string label = line_label(diff_.after, {{}, line.file.after, line.line.after});
    const bool has_moved = line.line.before != 0 && line.line.before != line.line.after;
    return has_moved ? fmt::format("{} (was {})", label, line.line.before) : label;
  }

  // Only from a file that is known to be the one that ran, or of the new run where that is unknown.
  std::string source(const Diff::Line& line) {
    const bool is_new = line.line.after != 0;
    const SourceFile& file =
        is_new ? diff_.after.files[line.file.after] : diff_.before.files[line.file.before];
    const SourceLines& text =
        sources_.try_emplace(&file, file, options_.source_folders).first->second;
    const bool is_right = text.state() == SourceText::State::unchanged ||
                          (is_new && text.state() == SourceText::State::unchecked);
    return is_right ? std::string(trim(text.line(is_new ? line.line.after : line.line.before)))
                    : "";
  }

  const Diff& diff_;
  const DiffViewOptions& options_;
  std::map<const SourceFile*, SourceLines> sources_;
};

// With their title.
std::optional<std::pair<std::string, TextTable>> calling_lines(const Diff& diff,
                                                               DiffViewOptions options) {
  const std::unique_ptr<OwnDiff> own = diff_of_calling_lines(diff, options.ownership);
  if (!own) return std::nullopt;
  options.limit = std::min<size_t>(options.limit, 5);
  const std::optional<TextTable> lines = DiffTables(own->diff, options).lines();
  if (!lines) return std::nullopt;
  const bool is_estimate = own->diff.event().kind == Accuracy::estimated;
  return {{fmt::format("Your lines, with the library code that they call{}",
                       is_estimate ? " (estimated)" : ""),
           *lines}};
}

std::string describe_gate(const Diff& diff, const Gate& gate) {
  const Event& event = diff.event();
  const auto [before, after] = gate.cost;
  std::string text = !gate.limit ? "" : gate.passed() ? "PASS: " : "FAIL: ";
  text += gate.subject.empty() ? event.name
                               : fmt::format("{} in and below {}", event.name, gate.subject);
  if (before == after) {
    text += fmt::format(" stayed at {}", format_cost(after, event));
  } else {
    text += after > before ? " grew" : " fell";
    if (before != 0) text += fmt::format(" by {},", percent_of(magnitude(gate.cost), before));
    text += fmt::format(" from {} to {}", format_cost(before, event), format_cost(after, event));
  }
  return gate.limit ? fmt::format("{}; the limit is {}%", text, *gate.limit) : text;
}

}  // namespace

bool DiffViewOptions::passed() const {
  return std::ranges::all_of(gates, &Gate::passed) && (!parts || parts->passed());
}

std::vector<std::string> describe_gates(const Diff& diff, const DiffViewOptions& options) {
  std::vector<std::string> lines;
  if (options.parts) lines = describe_verdicts(*options.parts, diff.event());
  for (const Gate& gate : options.gates) lines.push_back(describe_gate(diff, gate));
  return lines;
}

std::string render_diff_text(const Diff& diff, const DiffViewOptions& options) {
  const Terminal& terminal = options.terminal;
  DiffTables tables(diff, options);
  std::string text =
      terminal.paragraph(tables.title(), Ink::bold) + tables.totals().render(terminal);
  for (const std::string& note : diff.notes) text += terminal.paragraph("note: " + note, Ink::warm);
  if (options.parts) text += "\n" + part_table(*options.parts, diff.event()).render(terminal);
  const std::optional<TextTable> data = data_change_table(diff, options);
  if (data || options.data_by)
    text += "\n" + (data ? data->render(terminal) : "No data changed.\n");
  if (const auto own = calling_lines(diff, options))
    text += "\n" + terminal.paragraph(own->first, Ink::bold) + own->second.render(terminal);
  const std::optional<TextTable> functions = tables.functions();
  text += "\n" + (functions ? functions->render(terminal) : "No function changed.\n");
  if (const std::optional<TextTable> lines = tables.lines()) text += "\n" + lines->render(terminal);
  const std::vector<std::string> verdicts = describe_gates(diff, options);
  if (!verdicts.empty()) text += "\n";
  // Not wrapped, so that a script finds all of a verdict on its line.
  for (const std::string& verdict : verdicts) {
    const Ink ink = is_failure(verdict)           ? Ink::hot
                    : verdict.starts_with("PASS") ? Ink::good
                                                  : Ink::bold;
    text += terminal.paint(ink, printable(verdict)) + "\n";
  }
  return text;
}

std::string render_diff_markdown(const Diff& diff, const DiffViewOptions& options) {
  DiffTables tables(diff, options);
  std::string text = fmt::format("### {}\n\n", markdown_text(tables.title()));
  for (const std::string& verdict : describe_gates(diff, options))
    text += fmt::format("**{}**\n\n", markdown_text(verdict));
  text += tables.totals().render_markdown();
  for (const std::string& note : diff.notes)
    text += fmt::format("\n> Note: {}\n", markdown_text(note));
  if (options.parts) {
    text += fmt::format("\n#### By {}\n\n{}", name_of(options.parts->by),
                        part_table(*options.parts, diff.event()).render_markdown());
  }
  const std::optional<TextTable> data = data_change_table(diff, options);
  if (data || options.data_by)
    text += data ? "\n#### Data\n\n" + data->render_markdown() : "\nNo data changed.\n";
  if (const auto own = calling_lines(diff, options))
    text += fmt::format("\n#### {}\n\n{}", own->first, own->second.render_markdown());
  const std::optional<TextTable> functions = tables.functions();
  text += functions ? "\n#### Functions\n\n" + functions->render_markdown()
                    : "\nNo function changed.\n";
  if (const std::optional<TextTable> lines = tables.lines())
    text += "\n#### Lines\n\n" + lines->render_markdown();
  return text;
}

}  // namespace tally
