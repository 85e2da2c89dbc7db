#include "views/listing.h"

#include <algorithm>

#include "base/text.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"
#include "views/names.h"

namespace tally {
namespace {

std::string without_tabs(std::string_view line) {
  constexpr size_t tab_width = 4;
  std::string text;
  for (const char letter : line) {
    if (letter != '\t') {
      text += letter;
    } else {
      text.append(tab_width - text.size() % tab_width, ' ');
    }
  }
  return text;
}

}  // namespace

SourceLines::SourceLines(const SourceFile& file, const std::vector<std::string>& folders) {
  SourceText source = find_source(file, folders);
  state_ = source.state;
  path_ = std::move(source.path);
  LineReader reader(path_, source.text);
  while (const auto text = reader.next()) lines_.push_back(without_tabs(*text));
}

std::string_view SourceLines::line(size_t number) const {
  return number >= 1 && number <= lines_.size() ? lines_[number - 1] : std::string_view();
}

std::vector<bool> excerpt(const std::vector<uint64_t>& weights, size_t most, size_t context) {
  std::vector<size_t> heavy;
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0) heavy.push_back(row);
  }
  std::ranges::stable_sort(heavy, std::greater<>(), [&](size_t row) { return weights[row]; });
  heavy.resize(std::min(heavy.size(), most));
  std::vector<bool> shown(weights.size());
  for (const size_t row : heavy) {
    const size_t last = row + std::min(context, weights.size() - 1 - row);
    for (size_t near = row - std::min(row, context); near <= last; ++near) shown[near] = true;
  }
  // A gap of one row would take a row to mark.
  for (size_t row = 1; row + 1 < shown.size(); ++row) {
    if (shown[row - 1] && shown[row + 1]) shown[row] = true;
  }
  return shown;
}

std::vector<TextTable::Column> cost_columns(const Profile& profile, const ViewOptions& options) {
  std::vector<TextTable::Column> columns;
  for (const size_t event : options.events) {
    const bool is_main = columns.empty();
    // Beside code, the share says enough of the main event. One more event is likely there by
    // choice.
    const int expendable = is_main ? 3 : options.events.size() == 2 ? 1 : 5;
    columns.push_back({event_heading(profile.events[event]), false, expendable});
    if (is_main) columns.insert(columns.end(), {{"%"}, {"with\ncalls", false, 1}});
  }
  return columns;
}

std::vector<TextTable::Cell> listing_cells(const Profile& profile, const ViewOptions& options,
                                           std::span<const uint64_t> self,
                                           std::span<const uint64_t> inclusive,
                                           std::span<const uint64_t> totals) {
  using Cell = TextTable::Cell;
  std::vector<Cell> cells;
  for (const size_t event : options.events) {
    const bool is_main = cells.empty();
    const uint64_t cost = self.empty() ? 0 : self[event];
    const Ink ink = heat_ink(share_of(cost, totals[event]));
    cells.push_back(cost > 0 ? cost_cell(cost, profile.events[event], ink) : Cell{});
    if (!is_main) continue;
    cells.push_back(cost > 0 ? share_cell(cost, totals[event]) : Cell{});
    const bool has_calls = !inclusive.empty() && inclusive[event] > cost;
    cells.push_back(has_calls ? share_cell(inclusive[event], totals[event]) : Cell{});
  }
  return cells;
}

std::string text_with_outcome(const Profile& profile, const ListedInstruction& instruction,
                              bool whole_names) {
  std::string text;
  if (const Branch* branch = instruction.branch; branch != nullptr && branch->executions() > 0) {
    text = branch->is_conditional
               ? "taken " + format_probability(branch->taken, branch->executions())
               : counted(branch->targets.size(), "target");
  }
  std::vector<ListedInstruction::Call> calls = instruction.calls;
  std::ranges::stable_sort(calls, std::greater<>(), &ListedInstruction::Call::calls);
  for (const auto& [callee, count] : calls) {
    text += (text.empty() ? "" : ", ") + function_label(profile, callee, whole_names);
    if (count > 0 && calls.size() > 1) text += fmt::format(" ({}×)", format_brief_count(count));
  }
  return instruction.text + (text.empty() ? "" : "  ; ") + text;
}

}  // namespace tally
