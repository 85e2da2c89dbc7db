#include "views/table_view.h"

#include <fmt/core.h>

#include <functional>

#include "analysis/events.h"
#include "analysis/function_costs.h"
#include "analysis/function_statistics.h"
#include "analysis/lookup.h"
#include "analysis/startup.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/benchmark_view.h"
#include "views/branch_view.h"
#include "views/call_site_view.h"
#include "views/cost_cells.h"
#include "views/data_view.h"
#include "views/executions.h"
#include "views/heap_view.h"
#include "views/lock_view.h"
#include "views/names.h"

namespace tally {
namespace {

// The order in which columns give way on a narrow terminal, the last first.
enum Expendable {
  needed,
  key_figure,
  second_event,
  derived_figure,
  further_event,
  inclusive_cost,
  place
};

class BreakdownTable {
public:
  using Cell = TextTable::Cell;

  BreakdownTable(const Profile& profile, const ViewOptions& options, const Breakdown& costs)
      : profile_(profile),
        options_(options),
        costs_(costs),
        event_(options.main_event()),
        balance_(profile, event_, options.sort == SortKey::inclusive) {
    if (!options.events.empty()) {
      add_main_event();
      for (size_t shown = 1; shown < options.events.size(); ++shown) {
        add_further_event(options.events[shown]);
      }
    }
    add_count();
    if (options.by == Grouping::line) add_probabilities();
    if (options.by == Grouping::function) {
      add_rates();
      add_latencies();
      add_rank_spread();
    }
    add_names();
  }

  std::string render() const {
    std::vector<uint32_t> rows = visible_rows();
    if (rows.empty()) return "Nothing was recorded.\n";
    const size_t all = rows.size();
    fold_startup(rows);
    rows.resize(std::min(rows.size(), options_.limit_or(30)));
    const size_t left_out = all - rows.size();

    TextTable table = table_of(rows);
    if (left_out > 0) table.add_line(describe_rest(rows, left_out), Ink::faint);
    std::string text = table.render(options_.terminal);
    text += executions_legend(costs_, rows, options_.terminal);
    for (const std::string& line : legend_) text += options_.terminal.paragraph(line, Ink::faint);
    return text;
  }

  TextTable table_of(const std::vector<uint32_t>& rows) const {
    TextTable table(columns_);
    for (const uint32_t row : rows) {
      std::vector<Cell> cells;
      for (const auto& cell_of : cell_makers_) cells.push_back(cell_of(row));
      table.add_row(std::move(cells));
    }
    return table;
  }

private:
  void add(TextTable::Column column, std::function<Cell(uint32_t row)> cell_of) {
    columns_.push_back(std::move(column));
    cell_makers_.push_back(std::move(cell_of));
  }

  void add_main_event() {
    const Event& event = profile_.events[event_];
    const uint64_t total = costs_.totals[event_];
    const bool has_inclusive = costs_.has_inclusive[event_];
    const std::string name = options_.events.size() > 1 ? printable(event.name) + "\n" : "";
    add({has_inclusive ? name + "self" : event_heading(event)},
        [this, &event](uint32_t row) { return cost_cell(costs_.self[row][event_], event); });
    add({"%"}, [this, total](uint32_t row) { return share_cell(costs_.self[row][event_], total); });
    const uint64_t samples = event.kind == Accuracy::sampled ? sample_count(profile_, event_) : 0;
    if (samples > 0) {
      add({"error", false, key_figure}, [this, total, samples](uint32_t row) {
        return error_cell(costs_.self[row][event_], total, samples);
      });
      legend_.emplace_back("error: the sampling error of the share before it, at 95% confidence");
    }
    if (!has_inclusive) return;
    add({event.inclusive_is_estimated ? "estimated\ninclusive" : "inclusive", false,
         inclusive_cost},
        [this, &event](uint32_t row) { return cost_cell(costs_.inclusive[row][event_], event); });
    add({"incl.%", false, key_figure}, [this, total](uint32_t row) {
      return Cell{format_share(costs_.inclusive[row][event_], total)};
    });
  }

  void add_further_event(size_t index) {
    const Event& event = profile_.events[index];
    const bool inclusive = options_.sort == SortKey::inclusive || options_.by == Grouping::region;
    const Costs& costs = inclusive && costs_.has_inclusive[index] ? costs_.inclusive : costs_.self;
    const std::string heading = event_heading(event) + (&costs == &costs_.self ? "" : "\nincl.");
    add({heading, false, index == options_.events[1] ? second_event : further_event},
        [&costs, &event, index, this](uint32_t row) {
          const uint64_t cost = costs[row][index];
          return cost_cell(cost, event, heat_ink(share_of(cost, costs_.totals[index])));
        });
  }

  void add_count() {
    if (options_.by == Grouping::line && counts_lines(profile_.events[event_])) return;
    const char* heading = options_.by == Grouping::function ? "calls"
                          : options_.by == Grouping::line   ? "executions"
                                                            : "entries";
    add({heading, false, key_figure},
        [this](uint32_t row) { return executions_cell(costs_.rows[row]); });
  }

  void add_probabilities() {
    add({"branch\ntaken", false, derived_figure},
        [this, lines = probabilities_by_line(profile_)](uint32_t row) {
          const auto line = lines.find({costs_.rows[row].file, costs_.rows[row].line});
          return line != lines.end() ? Cell{line->second} : Cell{};
        });
  }

  void add_rates() {
    const std::optional<size_t> time = time_event(profile_);
    if (!time) return;
    add({"time\nper call", false, derived_figure}, [this, time](uint32_t row) {
      const uint64_t calls = costs_.rows[row].count.value_or(0);
      const uint64_t spent = costs_.inclusive[row][*time];
      return calls > 0 && spent > 0 ? Cell{format_duration(share_of(spent, calls))} : Cell{};
    });
    const std::optional<size_t> instructions = profile_.find_event("instructions");
    if (!instructions) return;
    add({"instr.\nper ns", false, derived_figure}, [this, time, instructions](uint32_t row) {
      const uint64_t spent = costs_.self[row][*time];
      const uint64_t done = costs_.self[row][*instructions];
      return spent > 0 && done > 0 ? Cell{fmt::format("{:.2f}", share_of(done, spent))} : Cell{};
    });
  }

  void add_latencies() {
    latencies_ = call_latencies(profile_);
    if (latencies_.empty()) return;
    for (const auto& [heading, field] : {std::pair{"median", &Latency::median},
                                         {"99th", &Latency::percentile_99},
                                         {"maximum", &Latency::maximum}}) {
      add({heading, false, key_figure}, [this, field = field](uint32_t row) {
        const Latency& latency = latencies_[costs_.rows[row].function.index];
        if (latency.calls == 0) return Cell{};
        return Cell{format_duration(static_cast<double>(latency.*field))};
      });
    }
  }

  void add_rank_spread() {
    const RankSpread* whole = balance_.of();
    if (whole == nullptr) return;
    const Event& event = profile_.events[event_];
    const auto add_figure = [this](const char* heading, auto cell_of) {
      add({heading, false, key_figure}, [this, cell_of](uint32_t row) {
        const RankSpread* spread = balance_.of(costs_.rows[row].function);
        return spread != nullptr ? cell_of(*spread) : Cell{};
      });
    };
    add_figure("rank\nminimum", [&](auto& spread) { return cost_cell(spread.minimum, event); });
    add_figure("rank\nmean", [&](auto& spread) {
      return cost_cell(capped_sum(spread.sum, spread.ranks / 2) / spread.ranks, event);
    });
    add_figure("rank\nmaximum", [&](auto& spread) { return cost_cell(spread.maximum, event); });
    add_figure("lagging\nrank", [](auto& spread) {
      return Cell{spread.maximum > spread.minimum ? std::to_string(spread.lagging_rank) : "-"};
    });
    const double ratio = share_of(whole->maximum, whole->sum) * whole->ranks;
    legend_.push_back(ratio < 1.02
                          ? "No rank is more than 2% above the mean."
                          : fmt::format("Rank {} lags: {} {}, {:.2f} times the mean of {} ranks.",
                                        whole->lagging_rank, format_cost(whole->maximum, event),
                                        event.name, ratio, whole->ranks));
  }

  void add_names() {
    if (options_.by == Grouping::thread || options_.by == Grouping::process) add_task_ids();
    const Cut cut = options_.by == Grouping::file ? Cut::start : Cut::middle;
    add({name_of(options_.by), true, needed, cut}, [this](uint32_t index) {
      const Breakdown::Row& row = costs_.rows[index];
      if (options_.by == Grouping::file && row.file) return Cell{relative_path(row.name)};
      if (options_.by != Grouping::function) return Cell{row.name};
      return Cell{function_label(profile_, row.function, options_.show_symbols) +
                  (row.is_inlined ? " (inlined)" : "")};
    });
    if (options_.by == Grouping::function) {
      add({"module", true, place}, [this](uint32_t row) {
        return Cell{std::string(base_name(path_of(profile_, costs_.rows[row].module))), Ink::faint};
      });
    } else if (options_.by == Grouping::line) {
      add({"function", true}, [this](uint32_t row) {
        return Cell{function_label(profile_, costs_.rows[row].function, options_.show_symbols)};
      });
    }
  }

  void add_task_ids() {
    const auto id_cell = [](uint32_t id) { return id != 0 ? Cell{std::to_string(id)} : Cell{}; };
    add({"rank"}, [this](uint32_t row) {
      return costs_.rows[row].rank ? Cell{std::to_string(*costs_.rows[row].rank)} : Cell{};
    });
    add({"pid"}, [this, id_cell](uint32_t row) {
      const ProcessId process = costs_.rows[row].process;
      return id_cell(process ? profile_.processes[process].pid : 0);
    });
    add({"tid"}, [this, id_cell](uint32_t row) {
      const ThreadId thread = costs_.rows[row].thread;
      return id_cell(thread ? profile_.threads[thread].tid : 0);
    });
  }

  std::vector<uint32_t> visible_rows() const {
    const bool nests = options_.by == Grouping::region && options_.sort == SortKey::self;
    std::vector<uint32_t> rows =
        ranked_rows(costs_, event_, nests ? SortKey::inclusive : options_.sort);
    if (options_.by == Grouping::line) {
      std::erase_if(rows, [&](uint32_t row) {
        return !any_cost(costs_.inclusive[row]) && costs_.rows[row].count.value_or(0) == 0;
      });
    }
    if (options_.by <= Grouping::file) {
      std::erase_if(rows, [&](uint32_t index) {
        const Breakdown::Row& row = costs_.rows[index];
        return !options_.shows(row.file) || (row.function && !options_.shows(row.function));
      });
    }
    return rows;
  }

  // They count among the rest, unless all rows were asked for: those must add up to the total.
  void fold_startup(std::vector<uint32_t>& rows) const {
    if (options_.by != Grouping::function || options_.show_startup || options_.is_restricted() ||
        options_.limit == 0) {
      return;
    }
    const std::vector<bool> startup = startup_frames(profile_, FunctionCosts(profile_));
    std::erase_if(rows, [&](uint32_t row) { return startup[costs_.rows[row].function.index]; });
  }

  std::string describe_rest(const std::vector<uint32_t>& shown, size_t left_out) const {
    std::string text = "… and " + counted(left_out, "more " + name_of(options_.by));
    if (options_.events.empty() || options_.is_restricted()) return text;
    uint64_t rest = costs_.totals[event_];
    for (const uint32_t row : shown) rest -= std::min(rest, costs_.self[row][event_]);
    return fmt::format("{} with {} of the total", text, format_share(rest, costs_.totals[event_]));
  }

  const Profile& profile_;
  const ViewOptions& options_;
  const Breakdown& costs_;
  size_t event_;
  RankBalance balance_;
  std::vector<Latency> latencies_;
  std::vector<TextTable::Column> columns_;
  std::vector<std::function<Cell(uint32_t row)>> cell_makers_;
  std::vector<std::string> legend_;
};

}  // namespace

std::string render_table(const Profile& profile, const ViewOptions& options) {
  if (options.by == Grouping::benchmark && !profile.benchmarks.empty())
    return render_benchmarks(profile, options);
  if (options.by == Grouping::data || options.by == Grouping::field)
    return render_data_table(profile, options);
  if (options.by == Grouping::lock) return render_locks(profile, options);
  return BreakdownTable(profile, options, break_down(profile, options.by)).render();
}

TextTable table_of_rows(const Profile& profile, const ViewOptions& options, const Breakdown& costs,
                        const std::vector<uint32_t>& rows) {
  return BreakdownTable(profile, options, costs).table_of(rows);
}

std::string render_overview(const Profile& profile, const ViewOptions& options) {
  std::string code = has_only_totals(profile) ? "" : render_table(profile, options);
  code += render_call_sites(profile, options);
  if (is_heap_profile(profile)) {
    for (const std::string& more :
         {render_heap_chart(profile, options), render_heap_sites(profile, options)})
      code += (more.empty() ? "" : "\n") + more;
  }
  if (has_data_costs(profile) && options.by == Grouping::function) {
    ViewOptions data = options;
    data.by = Grouping::data;
    data.limit = std::min<size_t>(options.limit_or(10), 10);
    code += "\n" + render_data_table(profile, data);
  }
  if (const std::string locks = render_top_locks(profile, options); !locks.empty())
    code += "\n" + locks;
  if (!profile.benchmarks.empty())
    return render_benchmarks(profile, options) + (code.empty() ? "" : "\n") + code;
  if (profile.regions.empty()) return code;
  ViewOptions regions = options;
  regions.by = Grouping::region;
  return (code.empty() ? "" : code + "\n") + render_table(profile, regions);
}

}  // namespace tally
