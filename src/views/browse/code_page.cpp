#include <fmt/core.h>

#include <algorithm>

#include "analysis/events.h"
#include "analysis/lookup.h"
#include "base/text.h"
#include "views/browse/page.h"
#include "views/executions.h"
#include "views/names.h"

namespace tally::browse {
namespace {

FunctionId main_callee(const ListedInstruction& instruction) {
  const auto& calls = instruction.calls;
  if (calls.empty()) return {};
  return std::ranges::max_element(calls, {}, &ListedInstruction::Call::calls)->callee;
}

// The innermost of the location's lines, inlined or not, that is in the file.
uint32_t line_in(const Profile& profile, FileId file, LocationId location) {
  PositionId next = location ? profile.locations[location].position : PositionId{};
  for (; next; next = profile.positions[next].inlined_at) {
    if (profile.positions[next].file == file) return profile.positions[next].line;
  }
  return 0;
}

class CodePage {
public:
  CodePage(Analyses& analyses, const ViewOptions& options, const Spot& spot, size_t shift)
      : analyses_(analyses),
        profile_(analyses.profile()),
        options_(options),
        event_(options.main_event()),
        spot_(with_line(analyses, event_, spot)),
        shift_(shift),
        instructions_(analyses.instructions(spot.function)),
        totals_(profile_.totals()) {}

  Page make() {
    Page page;
    if (spot_.file) page.push_back(source_pane());
    if (!instructions_.empty()) page.push_back(assembly_pane());
    if (!page.empty()) return page;
    return message_page(options_, "This profile has neither lines nor instructions of " +
                                      function_label(profile_, spot_.function));
  }

private:
  TextTable table_with(const std::vector<TextTable::Column>& more) const {
    std::vector<TextTable::Column> columns = cost_columns(profile_, options_);
    columns.insert(columns.end(), more.begin(), more.end());
    columns.push_back({"", true, 0, Cut::end, true});
    return TextTable(std::move(columns), 52);
  }

  TextTable::Cell code_cell(std::string_view code) const {
    const std::string text = printable(code);
    return {text.substr(head_of(text, shift_).size())};
  }

  std::string source_title(const SourceLines& source) const {
    if (source.state() == SourceText::State::missing)
      return "Not found (use -I FOLDER or --map-path): " + profile_.files[spot_.file].path;
    const bool has_changed = source.state() == SourceText::State::changed;
    return (has_changed ? "Changed since the run: " : "") + relative_path(source.path());
  }

  Pane source_pane() {
    const SourceLines& source = analyses_.source(spot_.file);
    const Breakdown& costs = analyses_.costs_by(Grouping::line);
    struct Line {
      std::optional<uint32_t> row;
      const ListedInstruction* call = nullptr;  // the costliest
      bool is_of_function = false;
    };
    std::map<uint32_t, Line> lines;
    for (uint32_t number = 1; number <= source.size(); ++number) lines[number];
    for (uint32_t row = 0; row < costs.rows.size(); ++row) {
      if (costs.rows[row].file == spot_.file) lines[costs.rows[row].line].row = row;
    }
    for (const ListedInstruction& instruction : instructions_) {
      Line& line = lines[line_in(profile_, spot_.file, instruction.location)];
      line.is_of_function = true;
      if (instruction.calls.empty()) continue;
      if (line.call == nullptr || instruction.inclusive[event_] > line.call->inclusive[event_])
        line.call = &instruction;
    }
    lines.erase(0);

    Pane pane{source_title(source), table_with({{"runs", false, 1}, {"line"}})};
    for (const auto& [number, line] : lines) {
      const std::span<const uint64_t> none;
      auto cells = listing_cells(profile_, options_, line.row ? costs.self[*line.row] : none,
                                 line.row ? costs.inclusive[*line.row] : none, totals_);
      if (counts_lines(profile_.events[event_])) cells[0] = {};
      cells.push_back(line.row ? runs_cell(costs.rows[*line.row]) : TextTable::Cell{});
      cells.push_back({std::to_string(number), Ink::faint});
      cells.push_back(code_cell(source.line(number)));
      pane.table.add_row(std::move(cells));

      Entry entry{{spot_.function, spot_.file, number}, std::string(source.line(number)), number};
      if (line.row) entry.weight = costs.inclusive[*line.row][event_];
      if (line.row && !line.is_of_function && costs.rows[*line.row].function)
        entry.spot.function = costs.rows[*line.row].function;
      if (line.call != nullptr) entry.callee = main_callee(*line.call);
      if (number <= spot_.line) pane.start = pane.entries.size();
      pane.entries.push_back(std::move(entry));
    }
    return pane;
  }

  Pane assembly_pane() const {
    Pane pane{
        function_label(profile_, spot_.function, options_.show_symbols) + " in " +
            std::string(base_name(path_of(profile_, profile_.functions[spot_.function].module))),
        table_with({{"address", false, 1}})};
    for (const ListedInstruction& instruction : instructions_) {
      const std::string text = text_with_outcome(profile_, instruction, options_.show_symbols);
      auto cells =
          listing_cells(profile_, options_, instruction.self, instruction.inclusive, totals_);
      cells.push_back({fmt::format("{:x}", instruction.address), Ink::faint});
      cells.push_back(code_cell(text));
      pane.table.add_row(std::move(cells));
      const uint32_t line = line_in(profile_, spot_.file, instruction.location);
      pane.entries.push_back({{spot_.function, line != 0 ? spot_.file : FileId{}, line},
                              fmt::format("{:x} {}", instruction.address, text),
                              instruction.address,
                              instruction.inclusive[event_],
                              main_callee(instruction)});
    }
    const auto start = std::ranges::max_element(pane.entries, {}, [&](const Entry& entry) {
      return std::pair(entry.spot.line == spot_.line, entry.weight);
    });
    pane.start = static_cast<size_t>(start - pane.entries.begin());
    return pane;
  }

  Analyses& analyses_;
  const Profile& profile_;
  const ViewOptions& options_;
  size_t event_;
  Spot spot_;
  size_t shift_;
  std::vector<ListedInstruction> instructions_;
  std::vector<uint64_t> totals_;
};

}  // namespace

Spot with_line(Analyses& analyses, size_t event, Spot spot) {
  if (!spot.function || (spot.file && spot.line != 0)) return spot;
  const Profile& profile = analyses.profile();
  const Function& function = profile.functions[spot.function];
  std::map<std::pair<FileId, uint32_t>, uint64_t> weights;
  for (const ListedInstruction& instruction : analyses.instructions(spot.function)) {
    const Position position = outermost_position_at(profile, instruction.location);
    if (position.file) weights[{position.file, position.line}] += instruction.inclusive[event];
  }
  if (weights.empty()) {
    const Breakdown& costs = analyses.costs_by(Grouping::line);
    for (uint32_t index = 0; index < costs.rows.size(); ++index) {
      const Breakdown::Row& row = costs.rows[index];
      if (row.function == spot.function && row.file)
        weights[{row.file, row.line}] = costs.inclusive[index][event];
    }
  }
  if (weights.empty()) return {spot.function, function.file, function.line};
  const auto heaviest =
      std::ranges::max_element(weights, {}, [](const auto& line) { return line.second; })->first;
  return {spot.function, heaviest.first, heaviest.second};
}

Page code_page(Analyses& analyses, const ViewOptions& options, const Spot& spot, size_t shift) {
  return CodePage(analyses, options, spot, shift).make();
}

}  // namespace tally::browse
