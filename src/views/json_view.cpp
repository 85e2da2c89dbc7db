#include "views/json_view.h"

#include "analysis/events.h"
#include "analysis/function_statistics.h"
#include "analysis/lookup.h"
#include "base/text.h"
#include "views/header.h"
#include "views/json_writer.h"
#include "views/numbers.h"

namespace tally {
namespace {

class JsonReport {
public:
  JsonReport(const Profile& profile, const ViewOptions& options)
      : profile_(profile),
        options_(options),
        event_(options.main_event()),
        samples_(sample_count(profile)),
        latencies_(call_latencies(profile)) {
    for (size_t event = 0; event < profile.events.size(); ++event) {
      self_balances_.emplace_back(profile, event, false);
      inclusive_balances_.emplace_back(profile, event, true);
    }
  }

  std::string render() {
    json_.begin_object().key("version").number(1);
    write_events();
    write_costs("totals", profile_.totals());
    write_runs();
    json_.key("notes").strings(distinct_notes(profile_));
    write_spreads("over_ranks", self_balances_, {});
    write_breakdown(Grouping::function);
    if (options_.by != Grouping::function) write_breakdown(options_.by);
    if (options_.by != Grouping::region && !profile_.regions.empty()) {
      write_breakdown(Grouping::region);
    }
    return json_.end_object().finish();
  }

private:
  void write_events() {
    json_.key("events").begin_array();
    for (const Event& event : profile_.events) {
      json_.begin_object().key("name").string(event.name).key("unit").string(event.unit);
      json_.key("kind").string(name_of(event.kind));
      if (event.inclusive_is_estimated) json_.key("inclusive_kind").string("estimated");
      json_.end_object();
    }
    json_.end_array();
  }

  void write_runs() {
    json_.key("runs").begin_array();
    for (const Run& run : profile_.runs) {
      json_.begin_object().key("collector").string(run.collector);
      json_.key("command").strings(run.command).key("wall_time").number(run.wall_time);
      json_.key("exit_code").signed_number(run.exit_code);
      json_.key("exit_signal").signed_number(run.exit_signal).key("rank").number(run.rank);
      json_.key("settings").begin_object();
      for (const auto& [name, value] : run.settings) json_.key(name).string(value);
      json_.end_object().end_object();
    }
    json_.end_array();
  }

  void write_costs(std::string_view key, std::span<const uint64_t> values,
                   const std::vector<bool>& known = {}) {
    json_.key(key).begin_object();
    for (size_t event = 0; event < values.size(); ++event) {
      json_.key(profile_.events[event].name);
      json_.number(known.empty() || known[event] ? std::optional(values[event]) : std::nullopt);
    }
    json_.end_object();
  }

  void write_breakdown(Grouping by) {
    const Breakdown costs = break_down(profile_, by);
    json_.key(name_of(by) + (by == Grouping::process ? "es" : "s")).begin_array();
    for (const uint32_t row : ranked_rows(costs, event_, options_.sort)) {
      json_.begin_object().key("name").string(costs.rows[row].name);
      write_identity(by, costs.rows[row]);
      write_costs("self", costs.self[row]);
      if (by <= Grouping::module || by == Grouping::region) {
        write_costs("inclusive", costs.inclusive[row], costs.has_inclusive);
      }
      if (event_ < costs.totals.size() && samples_ > 0 &&
          profile_.events[event_].kind == Accuracy::sampled) {
        const double share = share_of(costs.self[row][event_], costs.totals[event_]);
        json_.key("share_error").real(sampling_error(share, samples_));
      }
      if (by == Grouping::function) write_statistics(costs, row);
      json_.end_object();
    }
    json_.end_array();
  }

  void write_identity(Grouping by, const Breakdown::Row& row) {
    const std::string_view file = path_of(profile_, row.file);
    const std::optional<uint64_t> line = row.line != 0 ? std::optional(row.line) : std::nullopt;
    switch (by) {
      case Grouping::function:
        json_.key("symbol").string_or_null(profile_.functions[row.function].symbol);
        json_.key("module").string_or_null(base_name(path_of(profile_, row.module)));
        json_.key("file").string_or_null(file).key("line").number(line);
        json_.key("calls").number(row.count);
        break;
      case Grouping::line:
        json_.key("file").string_or_null(file).key("line").number(line).key("function");
        json_.string_or_null(row.function ? profile_.functions[row.function].name : "");
        json_.key("executions").number(row.count);
        break;
      case Grouping::file:
        json_.key("path").string_or_null(file);
        break;
      case Grouping::module:
        json_.key("path").string_or_null(path_of(profile_, row.module)).key("build_id");
        json_.string_or_null(row.module ? profile_.modules[row.module].build_id : "");
        break;
      case Grouping::region:
        json_.key("entries").number(row.count);
        break;
      default:
        write_task(row);
    }
  }

  void write_task(const Breakdown::Row& row) {
    json_.key("rank").number(row.rank);
    if (row.process) {
      const Process& process = profile_.processes[row.process];
      json_.key("pid").number(process.pid).key("parent_pid").number(process.parent_pid);
      json_.key("command").strings(process.command);
    }
    if (row.thread) json_.key("tid").number(profile_.threads[row.thread].tid);
  }

  void write_statistics(const Breakdown& costs, uint32_t row) {
    const uint32_t function = costs.rows[row].function.index;
    if (const auto time = time_event(profile_)) {
      const uint64_t calls = costs.rows[row].count.value_or(0);
      if (calls > 0) json_.key("time_per_call").real(share_of(costs.inclusive[row][*time], calls));
      const auto instructions = profile_.find_event("instructions");
      if (instructions && costs.self[row][*time] > 0) {
        json_.key("instructions_per_nanosecond");
        json_.real(share_of(costs.self[row][*instructions], costs.self[row][*time]));
      }
    }
    if (!latencies_.empty() && latencies_[function].calls > 0) {
      const Latency& latency = latencies_[function];
      json_.key("durations").begin_object().key("median").number(latency.median);
      json_.key("p99").number(latency.percentile_99).key("maximum").number(latency.maximum);
      json_.end_object();
    }
    write_spreads("over_ranks", self_balances_, costs.rows[row].function);
    write_spreads("inclusive_over_ranks", inclusive_balances_, costs.rows[row].function);
  }

  void write_spreads(std::string_view key, const std::vector<RankBalance>& balances,
                     FunctionId function) {
    if (profile_.rank_spreads.empty()) return;
    json_.key(key).begin_object();
    for (size_t event = 0; event < balances.size(); ++event) {
      const RankSpread* spread = balances[event].of(function);
      if (spread == nullptr) continue;
      json_.key(profile_.events[event].name).begin_object().key("minimum").number(spread->minimum);
      json_.key("mean").real(share_of(spread->sum, spread->ranks));
      json_.key("maximum").number(spread->maximum);
      json_.key("lagging_rank").number(spread->lagging_rank).end_object();
    }
    json_.end_object();
  }

  const Profile& profile_;
  const ViewOptions& options_;
  size_t event_;
  uint64_t samples_;
  std::vector<Latency> latencies_;
  std::vector<RankBalance> self_balances_;  // for each event
  std::vector<RankBalance> inclusive_balances_;
  JsonWriter json_;
};

}  // namespace

std::string render_json(const Profile& profile, const ViewOptions& options) {
  return JsonReport(profile, options).render();
}

}  // namespace tally
