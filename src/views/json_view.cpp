#include "views/json_view.h"

#include "analysis/nameless_code.h"

#include <queue>

#include "analysis/call_graph.h"
#include "analysis/context_tree.h"
#include "analysis/events.h"
#include "analysis/findings.h"
#include "analysis/function_statistics.h"
#include "analysis/function_tree.h"
#include "analysis/lock_costs.h"
#include "analysis/lookup.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/benchmark_view.h"
#include "views/call_site_view.h"
#include "views/data_view.h"
#include "views/disassembly.h"
#include "views/executions.h"
#include "views/header.h"
#include "views/heap_view.h"
#include "views/json_writer.h"
#include "views/lock_view.h"

namespace tally {
namespace {

class JsonReport {
public:
  JsonReport(const Profile& profile, const ViewOptions& options)
      : profile_(profile),
        options_(options),
        event_(options.main_event()),
        samples_(sample_count(profile, event_)),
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
    if (!options_.events.empty()) {
      json_.key("advice").strings(advice_on_nameless_code(profile_, options_.events[0]));
    }
    write_spreads("over_ranks", self_balances_, {});
    write_findings();
    write_breakdown(Grouping::function);
    const bool has_benchmarks = !profile_.benchmarks.empty();
    if (has_benchmarks) write_benchmarks(json_, profile_);
    const bool is_by_data = options_.by == Grouping::data || options_.by == Grouping::field;
    if (is_by_data || has_data_costs(profile_)) write_data(json_, profile_, options_);
    if (options_.by != Grouping::function && !is_by_data &&
        !(options_.by == Grouping::benchmark && has_benchmarks))
      write_breakdown(options_.by);
    if (options_.by != Grouping::region && !profile_.regions.empty()) {
      write_breakdown(Grouping::region);
    }
    if (options_.by != Grouping::lock && !profile_.locks.empty() && waiting_event(profile_))
      write_breakdown(Grouping::lock);
    if (is_heap_profile(profile_))
      write_heap(json_.key("heap"), profile_, options_.ownership, event_);
    write_call_sites(json_, profile_, options_);
    if (options_.show_calls) write_calls();
    if (options_.bottom_up && !profile_.events.empty()) write_bottom_up();
    if (options_.show_branches) write_branches();
    if (options_.show_instructions) write_instructions();
    return json_.end_object().finish();
  }

private:
  void write_events() {
    json_.key("events").begin_array();
    for (const Event& event : profile_.events) write_event(json_, event);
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

  void write_findings() {
    json_.key("findings").begin_array();
    if (!profile_.events.empty()) {
      for (const Finding& finding : Findings(profile_, options_.ownership).in(event_))
        write_finding(finding);
    }
    json_.end_array();
  }

  void write_finding(const Finding& finding) {
    const uint64_t total = profile_.totals()[event_];
    const Finding::Line line = finding.lines.empty() ? Finding::Line{} : finding.lines[0];
    json_.begin_object();
    write_function_name("function", finding.function);
    json_.key("file").string_or_null(path_of(profile_, line.file));
    json_.key("line").number_or_null(line.line).key("share").real(share_of(finding.cost, total));
    json_.key("labels").begin_array();
    for (const Finding::Reason& reason : finding.reasons) {
      if (!reason.label.empty()) json_.string(reason.label);
    }
    json_.end_array().key("reasons").begin_array();
    for (const auto& [label, text] : finding.reasons)
      json_.begin_object().key("label").string_or_null(label).key("text").string(text).end_object();
    json_.end_array().key("line_share");
    json_.real(line.file ? std::optional(share_of(line.cost, total)) : std::nullopt);
    write_function_name("inlined", line.inlined);
    const ModuleId module = profile_.functions[finding.function].module;
    json_.key("module").string_or_null(base_name(path_of(profile_, module)));
    json_.key("event").string(profile_.events[event_].name).key("cost").number(finding.cost);
    json_.key("estimated").boolean(finding.is_estimate).end_object();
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
    if (by == Grouping::lock) return write_locks(json_, profile_, options_);
    const Breakdown costs = break_down(profile_, by);
    json_.key(plural_of(by)).begin_array();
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

  void write_aliases(const Function& function) {
    if (function.aliases.empty()) return;
    json_.key("aliases").begin_array();
    for (const auto& [name, symbol] : function.aliases) {
      json_.begin_object().key("name").string(name).key("symbol").string(symbol).end_object();
    }
    json_.end_array();
  }

  void write_identity(Grouping by, const Breakdown::Row& row) {
    const std::string_view file = path_of(profile_, row.file);
    switch (by) {
      case Grouping::function:
        json_.key("symbol").string_or_null(profile_.functions[row.function].symbol);
        write_aliases(profile_.functions[row.function]);
        json_.key("module").string_or_null(base_name(path_of(profile_, row.module)));
        json_.key("file").string_or_null(file).key("line").number_or_null(row.line);
        json_.key("calls").number(row.count);
        break;
      case Grouping::line:
        json_.key("file").string_or_null(file).key("line").number_or_null(row.line).key("function");
        json_.string_or_null(row.function ? profile_.functions[row.function].name : "");
        json_.key("executions").number(row.count).key("executions_kind");
        json_.string_or_null(row.count ? name_of(row.count_kind) : "");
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

  void write_function_name(std::string_view key, FunctionId function) {
    json_.key(key).string_or_null(function ? profile_.functions[function].name : "");
  }

  void write_place(LocationId location) {
    const Position position = position_at(profile_, location);
    const uint64_t address = location ? profile_.locations[location].address : 0;
    json_.key("file").string_or_null(path_of(profile_, position.file));
    json_.key("line").number_or_null(position.line).key("address").number_or_null(address);
  }

  void write_calls() {
    const CallGraph graph(profile_);
    std::vector<bool> known;
    for (size_t event = 0; event < profile_.events.size(); ++event)
      known.push_back(graph.functions.has_inclusive(event));
    json_.key("arcs").begin_array();
    for (size_t index = 0; index < graph.edges.size(); ++index) {
      const CallGraph::Edge& edge = graph.edges[index];
      json_.begin_object();
      write_function_name("caller", edge.caller);
      write_function_name("callee", edge.callee);
      json_.key("calls").number(profile_.has_call_counts ? std::optional(edge.calls)
                                                         : std::nullopt);
      write_costs("inclusive", graph.edge_costs[index], known);
      json_.end_object();
    }
    json_.end_array();
    if (!profile_.stack_costs.empty()) write_contexts(graph.functions.sources);
  }

  void write_contexts(const std::vector<InclusiveSource>& sources) {
    std::vector<bool> known;
    for (const InclusiveSource source : sources) known.push_back(source == InclusiveSource::stacks);
    const ContextTree tree(profile_);
    json_.key("contexts").begin_array();
    for (size_t node = 1; node < tree.nodes.size(); ++node) {
      const uint32_t parent = tree.nodes[node].parent;
      json_.begin_object().key("parent").number(parent > 0 ? std::optional(parent - 1)
                                                           : std::nullopt);
      write_function_name("function", tree.nodes[node].function);
      write_costs("self", tree.self[node], known);
      write_costs("inclusive", tree.inclusive[node], known);
      json_.end_object();
    }
    json_.end_array();
  }

  // The whole tree can be far larger than the profile, so of the callers the most costly are kept.
  void write_bottom_up() {
    constexpr size_t most_callers = 100'000;
    FunctionTree tree(profile_, event_, TreeDirection::bottom_up);
    std::vector<uint32_t> rows = tree.children(FunctionTree::root);
    const size_t most_rows = rows.size() + most_callers;
    std::priority_queue<std::tuple<uint64_t, uint32_t, size_t>> callers;
    std::vector<std::optional<size_t>> parents(rows.size());
    json_.key("bottom_up").begin_array();
    for (size_t row = 0; row < rows.size(); ++row) {
      const FunctionTree::Node node = tree[rows[row]];
      json_.begin_object().key("parent").number(parents[row]);
      write_function_name("function", node.function);
      json_.key("cost").number(node.cost);
      json_.key("estimated").boolean(tree.is_estimate() && node.depth > 1).end_object();
      for (const uint32_t child : tree.children(rows[row]))
        callers.emplace(tree[child].cost, child, row);
      if (row + 1 < rows.size() || callers.empty() || rows.size() == most_rows) continue;
      rows.push_back(std::get<1>(callers.top()));
      parents.emplace_back(std::get<2>(callers.top()));
      callers.pop();
    }
    json_.end_array();
  }

  void write_branches() {
    json_.key("branches").begin_array();
    for (const Branch& branch : branches_of(profile_)) {
      json_.begin_object();
      write_function_name("function", function_at(profile_, branch.from));
      write_place(branch.from);
      json_.key("conditional")
          .boolean(branch.is_conditional)
          .key("backward")
          .boolean(branch.goes_back);
      json_.key("taken").number(branch.taken).key("not_taken").number(branch.not_taken);
      json_.key("targets").begin_array();
      for (const auto& [location, count] : branch.targets) {
        json_.begin_object();
        write_place(location);
        json_.key("count").number(count).end_object();
      }
      json_.end_array().end_object();
    }
    json_.end_array();
  }

  void write_instructions() {
    Disassembler disassembler(profile_, options_.att_syntax);
    json_.key("instructions").begin_array();
    for (const Function& function : profile_.functions) {
      const FunctionId id = profile_.functions.id_of(function);
      if (!options_.shows(id)) continue;
      for (const ListedInstruction& instruction : disassembler.list(id)) {
        if (!instruction.location) continue;
        json_.begin_object().key("function").string(function.name);
        json_.key("module").string_or_null(base_name(path_of(profile_, function.module)));
        write_place(instruction.location);
        json_.key("text").string_or_null(instruction.size != 0 ? instruction.text : "");
        write_costs("self", instruction.self);
        json_.end_object();
      }
    }
    json_.end_array();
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
