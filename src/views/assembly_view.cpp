#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/disassembly.h"
#include "views/listing.h"
#include "views/names.h"

namespace tally {
namespace {

class AssemblyView {
public:
  AssemblyView(const Profile& profile, const ViewOptions& options)
      : profile_(profile),
        options_(options),
        event_(options.main_event()),
        costs_(break_down(profile, Grouping::function)),
        disassembler_(profile, options.att_syntax) {}

  std::string render() {
    std::string text;
    size_t listed = 0;
    for (const uint32_t row : ranked_rows(costs_, event_, options_.sort)) {
      const Breakdown::Row& function = costs_.rows[row];
      if (!options_.shows(function.function) || !options_.shows(function.file)) continue;
      if (listed >= options_.limit_or(options_.is_restricted() ? SIZE_MAX : 5)) {
        return text + options_.terminal.paragraph(
                          "… and more functions; --function GLOB shows one whole", Ink::faint);
      }
      const std::vector<ListedInstruction> instructions = disassembler_.list(function.function);
      if (instructions.empty()) continue;
      const std::string title = fmt::format(
          "{} in {}: {} of {}", function_label(profile_, function.function, options_.show_symbols),
          base_name(path_of(profile_, function.module)),
          format_share(costs_.self[row][event_], costs_.totals[event_]),
          profile_.events[event_].name);
      text += (listed++ > 0 ? "\n" : "") + options_.terminal.paragraph(title, Ink::bold) +
              render_function(instructions);
    }
    if (listed == 0)
      fail("this profile has no instruction addresses{}",
           options_.is_restricted() ? " for that" : "");
    return text;
  }

private:
  std::vector<bool> rows_to_show(const std::vector<ListedInstruction>& instructions) const {
    constexpr size_t short_function = 80;
    constexpr size_t hot_instructions = 50;
    if (options_.is_restricted() || options_.limit == 0 || instructions.size() <= short_function) {
      return std::vector<bool>(instructions.size(), true);
    }
    std::vector<uint64_t> weights;
    for (const ListedInstruction& instruction : instructions)
      weights.push_back(instruction.self[event_]);
    std::vector<bool> shown = excerpt(weights, hot_instructions, options_.context);
    // Code that is known never to have run is no context for what did.
    for (size_t row = 0; row < shown.size() && profile_.events[event_].kind != Accuracy::sampled;
         ++row) {
      if (!instructions[row].location) shown[row] = false;
    }
    return shown;
  }

  std::string render_function(const std::vector<ListedInstruction>& instructions) {
    std::vector<TextTable::Column> columns = cost_columns(profile_, options_);
    const size_t cost_cells = columns.size();
    columns.insert(columns.end(), {{"address"}, {"", true, 0, Cut::end}});
    TextTable table(columns, 50);
    const auto add_remark = [&](const std::string& text) {
      std::vector<TextTable::Cell> cells(cost_cells + 1);
      cells.push_back({text, Ink::faint});
      table.add_row(std::move(cells));
    };

    const std::vector<bool> shown = rows_to_show(instructions);
    std::optional<uint64_t> next_address;
    std::string last_source;
    for (size_t row = 0; row < instructions.size(); ++row) {
      const ListedInstruction& instruction = instructions[row];
      if (!shown[row]) continue;
      if (next_address && instruction.address != next_address && instruction.size != 0)
        add_remark("⋯");
      next_address = instruction.address + instruction.size;
      const std::string source = source_text(instruction.location);
      if (!source.empty() && source != std::exchange(last_source, source)) add_remark(source);
      auto cells =
          listing_cells(profile_, options_, instruction.self, instruction.inclusive, costs_.totals);
      cells.push_back({fmt::format("{:x}", instruction.address), Ink::faint});
      cells.push_back({"  " + text_with_outcome(profile_, instruction, options_.show_symbols)});
      table.add_row(std::move(cells));
    }
    return table.render(options_.terminal);
  }

  std::string source_text(LocationId location) {
    const Position position = position_at(profile_, location);
    if (!position.file || position.line == 0) return {};
    const SourceLines& source =
        sources_.try_emplace(position.file, profile_.files[position.file], options_.source_folders)
            .first->second;
    const bool has_changed = source.state() == SourceText::State::changed;
    return fmt::format(
        "{}  {}", line_label(profile_, position),
        has_changed ? "(the file has changed since the run)" : trim(source.line(position.line)));
  }

  const Profile& profile_;
  const ViewOptions& options_;
  size_t event_;
  const Breakdown costs_;
  Disassembler disassembler_;
  std::map<FileId, SourceLines> sources_;
};

}  // namespace

std::string render_assembly(const Profile& profile, const ViewOptions& options) {
  return AssemblyView(profile, options).render();
}

}  // namespace tally
