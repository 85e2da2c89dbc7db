#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/startup.h"
#include "base/error.h"
#include "profile/numbers.h"
#include "views/call_site_view.h"
#include "views/cost_cells.h"
#include "views/names.h"
#include "views/tree_view.h"

namespace tally {
namespace {

class CallersView {
public:
  CallersView(const Profile& profile, const ViewOptions& options, const CallGraph& graph)
      : profile_(profile),
        options_(options),
        event_(options.main_event()),
        graph_(graph),
        total_(graph_.functions.totals[event_]),
        startup_(options.show_startup ? std::vector<bool>(profile.functions.size())
                                      : startup_frames(profile, graph_.functions)),
        recursive_(graph_.recursive_functions()),
        table_({{"inclusive"},
                {"%"},
                {"self"},
                {"calls"},
                {"function", true},
                {"call site", true, 1}}) {}

  std::string render() {
    if (std::ranges::none_of(graph_.edges, [](const auto& edge) { return !!edge.caller; })) {
      fail("this profile does not say who called whom");
    }
    std::vector<FunctionId> functions = ranked_functions();
    const size_t shown = std::min(functions.size(), options_.limit_or(20));
    for (size_t index = 0; index < shown; ++index) {
      if (index > 0) table_.add_line();
      add_function(functions[index]);
    }
    if (shown < functions.size()) {
      table_.add_line();
      table_.add_line("… and " + counted(functions.size() - shown, "more function"), Ink::faint);
    }
    return table_.render(options_.terminal) +
           options_.terminal.paragraph(
               "< called by, > calls; each with the cost of those calls. Calls within recursion "
               "have no cost of their own, so that nothing counts twice.",
               Ink::faint);
  }

  CallsTable around(FunctionId function) && {
    add_function(function);
    return {std::move(table_), std::move(rows_)};
  }

private:
  using Cell = TextTable::Cell;

  std::vector<FunctionId> ranked_functions() const {
    const Breakdown costs = break_down(profile_, Grouping::function);
    std::vector<FunctionId> functions;
    for (const uint32_t row : ranked_rows(costs, event_, options_.sort)) {
      const Breakdown::Row& function = costs.rows[row];
      const bool is_hidden = startup_[function.function.index] && !options_.is_restricted();
      if (!is_hidden && options_.shows(function.function) && options_.shows(function.file)) {
        functions.push_back(function.function);
      }
    }
    return functions;
  }

  Cell calls_cell(uint64_t calls) const { return calls > 0 ? count_cell(calls) : Cell{}; }

  void add_function(FunctionId function) {
    const Event& event = profile_.events[event_];
    const uint64_t inclusive = graph_.functions.inclusive[function.index][event_];
    const bool is_known = graph_.functions.has_inclusive(event_);
    add_edges(graph_.callers[function.index], true);
    table_.add_row({is_known ? cost_cell(inclusive, event, Ink::bold) : Cell{},
                    is_known ? share_cell(inclusive, total_) : Cell{},
                    cost_cell(graph_.functions.self[function.index][event_], event, Ink::bold),
                    calls_cell(graph_.functions.calls[function.index]),
                    {function_label(profile_, function, options_.show_symbols), Ink::bold}});
    rows_.push_back({function});
    add_edges(graph_.callees[function.index], false);
  }

  void add_edges(std::vector<uint32_t> edges, bool are_callers) {
    std::erase_if(edges, [&](uint32_t edge) {
      const FunctionId caller = graph_.edges[edge].caller;
      return !caller || (are_callers && startup_[caller.index]);
    });
    edges = graph_.ranked(edges, event_);
    constexpr size_t usual_edges = 6;
    const bool shows_all =
        options_.is_restricted() || options_.limit == 0 || edges.size() <= usual_edges + 1;
    const size_t shown = shows_all ? edges.size() : usual_edges;
    const std::string mark = are_callers ? "  < " : "  > ";
    for (size_t index = 0; index < shown; ++index) {
      const CallGraph::Edge& edge = graph_.edges[edges[index]];
      const uint64_t cost = graph_.edge_costs[edges[index]][event_];
      const bool recurses =
          cost == 0 && recursive_[edge.caller.index] && recursive_[edge.callee.index];
      const FunctionId other = are_callers ? edge.caller : edge.callee;
      const std::string name = function_label(profile_, other, options_.show_symbols);
      rows_.push_back({other, are_callers ? edge.site : LocationId{}});
      add_edge_row(cost, edge.calls, mark + name + (recurses ? " (recursion)" : ""),
                   line_label(profile_, position_at(profile_, edge.site)));
    }
    if (shows_all) return;
    uint64_t cost = 0;
    uint64_t calls = 0;
    for (size_t index = shown; index < edges.size(); ++index) {
      cost += graph_.edge_costs[edges[index]][event_];
      calls += graph_.edges[edges[index]].calls;
    }
    rows_.emplace_back();
    add_edge_row(cost, calls, mark + counted(edges.size() - shown, "other"), "");
  }

  void add_edge_row(uint64_t cost, uint64_t calls, const std::string& name,
                    const std::string& site) {
    table_.add_row({cost > 0 ? cost_cell(cost, profile_.events[event_]) : Cell{},
                    cost > 0 ? Cell{format_share(cost, total_), Ink::faint} : Cell{},
                    {},
                    calls_cell(calls),
                    {name},
                    {site, Ink::faint}});
  }

  const Profile& profile_;
  const ViewOptions& options_;
  size_t event_;
  const CallGraph& graph_;
  uint64_t total_;
  std::vector<bool> startup_;
  std::vector<bool> recursive_;
  TextTable table_;
  std::vector<CallsTable::Row> rows_;
};

}  // namespace

std::string render_callers(const Profile& profile, const ViewOptions& options) {
  return CallersView(profile, options, CallGraph(profile)).render() +
         render_call_sites(profile, options);
}

CallsTable calls_around(const Profile& profile, const ViewOptions& options, const CallGraph& graph,
                        FunctionId function) {
  return CallersView(profile, options, graph).around(function);
}

}  // namespace tally
