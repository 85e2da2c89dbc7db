#include <map>

#include "analysis/events.h"
#include "analysis/lookup.h"
#include "analysis/ownership.h"
#include "base/error.h"
#include "profile/numbers.h"
#include "views/branch_view.h"
#include "views/cost_cells.h"
#include "views/executions.h"
#include "views/listing.h"
#include "views/names.h"

namespace tally {
namespace {

class SourceView {
public:
  SourceView(const Profile& profile, const ViewOptions& options)
      : profile_(profile),
        options_(options),
        event_(options.main_event()),
        costs_(break_down(profile, Grouping::line)),
        total_(costs_.totals[event_]) {}

  std::string render() {
    const std::vector<const File*> files = collect_files();
    if (files.empty()) {
      fail("this profile has no source lines{}: compile with -g, or see --asm",
           options_.is_restricted() ? " for that" : "");
    }
    std::string text;
    TextTable missing({{""}, {"", true, 0, Cut::start}});
    size_t listed = 0;
    size_t unlisted = 0;
    size_t not_found = 0;
    for (const File* file : files) {
      const bool matters = file->is_own ? file->weight >= total_ / 200 : file->self >= total_ / 20;
      const bool is_minor = !matters && listed > 0 && !options_.is_restricted() && !options_.limit;
      if (is_minor || listed >= options_.limit_or(options_.is_restricted() ? SIZE_MAX : 10)) {
        ++unlisted;
        continue;
      }
      const SourceLines source(profile_.files[file->id], options_.source_folders);
      if (source.state() != SourceText::State::missing) {
        text += (listed++ > 0 ? "\n" : "") + render_file(*file, source);
      } else if (((listed == 0 && file->is_own) || file->self > total_ / 200) && not_found++ < 8) {
        missing.add_row({share_cell(file->self, total_), {profile_.files[file->id].path}});
      }
    }
    const Terminal& terminal = options_.terminal;
    if (not_found > 0) {
      text += text.empty() ? "" : "\n";
      text += terminal.paragraph(
          fmt::format("Source not found for {} (use -I FOLDER or --map-path OLD=NEW; "
                      "--by line needs no source):",
                      counted(not_found, "file")),
          Ink::warm);
      text += missing.render(terminal);
    }
    if (unlisted > 0) {
      text += terminal.paragraph(
          fmt::format("… and {}; --file GLOB shows one whole", counted(unlisted, "more file")),
          Ink::faint);
    }
    return text;
  }

private:
  using Cell = TextTable::Cell;
  struct Line {
    std::optional<uint32_t> row;  // of the breakdown
    std::string probabilities;
    bool is_chosen = false;  // it belongs to a function that is to be shown
  };
  struct File {
    FileId id;
    bool is_own = false;
    uint64_t self = 0;
    uint64_t weight = 0;  // its self cost or, if that is more, its most costly line with its calls
    std::map<uint32_t, Line> lines;
  };

  std::vector<const File*> collect_files() {
    for (uint32_t row = 0; row < costs_.rows.size(); ++row) {
      const Breakdown::Row& line = costs_.rows[row];
      if (line.file) files_[line.file].lines[line.line].row = row;
    }
    for (const auto& [place, text] : probabilities_by_line(profile_)) {
      files_[place.first].lines[place.second].probabilities = text;
    }
    choose_lines();

    const Ownership ownership(profile_, options_.ownership);
    std::vector<const File*> files;
    for (auto& [id, file] : files_) {
      file.id = id;
      file.is_own = ownership.is_own(id);
      bool is_chosen = false;
      for (const auto& [number, line] : file.lines) {
        is_chosen |= line.is_chosen;
        if (!line.row || !line.is_chosen) continue;
        file.self += costs_.self[*line.row][event_];
        file.weight = std::max({file.weight, file.self, costs_.inclusive[*line.row][event_]});
      }
      if (is_chosen && options_.shows(id)) files.push_back(&file);
    }
    std::ranges::stable_sort(files, std::greater<>(), [](const File* file) {
      return std::tuple(file->is_own, file->self, file->weight);
    });
    return files;
  }

  void choose_lines() {
    const auto choose = [&](FileId file, uint32_t line) {
      if (file && line != 0) files_[file].lines[line].is_chosen = true;
    };
    if (options_.functions.empty()) {
      for (const Breakdown::Row& row : costs_.rows) choose(row.file, row.line);
      return;
    }
    for (const Location& location : profile_.locations) {
      const Position position = position_at(profile_, profile_.locations.id_of(location));
      if (options_.shows(location.function) || options_.shows(position.function))
        choose(position.file, position.line);
    }
    for (const LineCount& line : profile_.line_counts) {
      if (options_.shows(line.function)) choose(line.file, line.line);
    }
  }

  // Indexed by line number.
  std::vector<bool> lines_to_show(const File& file, size_t last) const {
    constexpr size_t short_file = 200;
    constexpr size_t hot_lines = 25;
    const bool is_whole = !options_.files.empty() || options_.limit == 0 || last <= short_file;
    if (is_whole && options_.functions.empty()) return std::vector<bool>(last + 1, true);
    std::vector<uint64_t> weights(last + 1);
    for (const auto& [number, line] : file.lines) {
      if (number > last || !line.is_chosen) continue;
      const uint64_t self = line.row ? costs_.self[*line.row][event_] : 0;
      const uint64_t weight =
          line.row ? self + (costs_.inclusive[*line.row][event_] - self) / 4 : 0;
      weights[number] = !options_.functions.empty() ? 1 : weight > file.weight / 500 ? weight : 0;
    }
    return excerpt(weights, options_.functions.empty() ? hot_lines : SIZE_MAX, options_.context);
  }

  std::string render_file(const File& file, const SourceLines& source) const {
    std::vector<TextTable::Column> columns = cost_columns(profile_, options_);
    columns.insert(columns.end(),
                   {{options_.terminal.width < 100 ? "runs" : "executions", false, 1},
                    {"branch\ntaken", false, 2},
                    {"line"},
                    {"", true, 0, Cut::end, true}});
    TextTable table(columns, 52);
    const std::vector<bool> shown = lines_to_show(file, source.size());
    bool has_rows = false;
    for (uint32_t number = 1; number < shown.size(); ++number) {
      if (!shown[number]) continue;
      if (std::exchange(has_rows, true) && !shown[number - 1]) table.add_line("⋯", Ink::faint);
      add_line(table, file, number, source.line(number));
    }
    for (auto line = file.lines.upper_bound(source.size()); line != file.lines.end(); ++line) {
      if (line->second.is_chosen) add_line(table, file, line->first, "(past the end of the file)");
    }

    const Terminal& terminal = options_.terminal;
    std::string text = terminal.paragraph(
        fmt::format("{}: {} of {}", relative_path(source.path()), format_share(file.self, total_),
                    profile_.events[event_].name),
        Ink::bold);
    if (source.state() == SourceText::State::changed) {
      text += terminal.paragraph(
          "warning: this file has changed since the run, so the lines may not be the ones that ran",
          Ink::hot);
    }
    std::vector<uint32_t> rows;
    for (const auto& [number, line] : file.lines) {
      if (line.row && number < shown.size() && shown[number]) rows.push_back(*line.row);
    }
    return text + table.render(terminal) + executions_legend(costs_, rows, terminal);
  }

  void add_line(TextTable& table, const File& file, uint32_t number, std::string_view text) const {
    const auto found = file.lines.find(number);
    const Line line = found != file.lines.end() ? found->second : Line{};
    const std::span<const uint64_t> none;
    std::vector<Cell> cells =
        listing_cells(profile_, options_, line.row ? costs_.self[*line.row] : none,
                      line.row ? costs_.inclusive[*line.row] : none, costs_.totals);
    if (counts_lines(profile_.events[event_])) cells[0] = {};
    cells.push_back(line.row ? runs_cell(costs_.rows[*line.row]) : Cell{});
    cells.push_back({line.probabilities});
    cells.push_back({std::to_string(number), Ink::faint});
    cells.push_back({std::string(text)});
    table.add_row(std::move(cells));
  }

  const Profile& profile_;
  const ViewOptions& options_;
  size_t event_;
  const Breakdown costs_;
  uint64_t total_;
  std::map<FileId, File> files_;
};

}  // namespace

std::string render_source(const Profile& profile, const ViewOptions& options) {
  return SourceView(profile, options).render();
}

}  // namespace tally
