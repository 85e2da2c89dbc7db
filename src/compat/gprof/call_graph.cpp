#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "compat/gprof/tables.h"

namespace tally {
namespace {

constexpr std::string_view graph_legend = R"(
 Each entry has a function's callers, then the function with its index, then its callees.

 % time    the function's share of all samples, with its callees
 self      for the function, the time sampled in it; for a caller or a callee, the part of
           the callee's own time that these calls account for
 children  the same for the time of the functions further down
 called    for the function, its calls + those from itself; for a caller or a callee,
           these calls / all the callee's calls

 Only self time and calls are measured. The rest is an estimate, which takes all calls of
 a function to cost the same. Functions that call each other in a circle form a cycle,
 which passes its time to its callers as a whole. <spontaneous> stands for unknown callers.
)";

class CallGraphPrinter {
public:
  CallGraphPrinter(const GprofData& data, const GprofTableOptions& options)
      : data_(data),
        graph_(data.graph),
        options_(options),
        order_(graph_.nodes.size()),
        indexes_(graph_.nodes.size()),
        cycle_numbers_(graph_.nodes.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](size_t id) {
      const TimeGraph::Node& node = graph_.nodes[id];
      return std::tuple(-node.total(), node.members.empty(), is_unused(id),
                        data.names[id].starts_with('_'), ~node.calls,
                        std::string_view(data.names[id]));
    });
    size_t cycles = 0;
    for (size_t place = 0; place < order_.size(); ++place) {
      indexes_[order_[place]] = place + 1;
      if (is_cycle(order_[place])) cycle_numbers_[order_[place]] = ++cycles;
    }
    std::erase_if(order_, [&](size_t id) { return !is_listed(id); });
  }

  std::string print() {
    add_heading();
    for (const size_t id : order_) {
      if (is_cycle(id)) {
        add_cycle(id);
      } else {
        add_function(id);
      }
      text_ += "-----------------------------------------------\n";
    }
    if (options_.explains) text_ += graph_legend;
    add_index();
    return std::move(text_);
  }

private:
  bool is_cycle(size_t id) const { return !graph_.nodes[id].members.empty(); }

  bool is_unused(size_t id) const {
    const TimeGraph::Node& node = graph_.nodes[id];
    return node.calls == 0 && node.inner_calls == 0 && node.total() == 0;
  }

  bool is_listed(size_t id) const {
    return options_.is_shown[id] && (options_.shows_unused || !is_unused(id));
  }

  std::string index_of(size_t id) const {
    return options_.is_shown[id] ? fmt::format("[{}]", indexes_[id])
                                 : fmt::format("({})", indexes_[id]);
  }

  std::string name_of(size_t id) const {
    const size_t cycle = graph_.nodes[id].cycle;
    const std::string membership =
        cycle == TimeGraph::no_cycle ? "" : fmt::format(" <cycle {}>", cycle_numbers_[cycle]);
    return fmt::format("{}{} {}", data_.names[id], membership, index_of(id));
  }

  template <typename Timed>
  std::string times_of(const Timed& row) const {
    return fmt::format("{:7.2f} {:7.2f}", data_.seconds(row.self), data_.seconds(row.children));
  }

  static std::string calls_column(uint64_t calls, uint64_t inner_calls) {
    if (inner_calls != 0) return fmt::format("{:7}+{:<7}", calls, inner_calls);
    return fmt::format("{:7} {:7}", calls, "");
  }

  void add_heading() {
    text_ += options_.explains ? "\t\t     Call graph (explanation follows)\n\n"
                               : "\t\t\tCall graph\n\n";
    text_ += fmt::format("\ngranularity: each sample hit covers {} byte(s)", data_.bytes_per_bin);
    text_ += data_.samples > 0 ? fmt::format(" for {:.2f}% of {:.2f} seconds\n\n", data_.percent(1),
                                             data_.seconds(data_.samples))
                               : " no time propagated\n\n";
    text_ += "index % time    self  children    called     name\n";
  }

  void add_primary_line(size_t id, std::string_view calls, std::string_view name) {
    const TimeGraph::Node& node = graph_.nodes[id];
    text_ += fmt::format("{:<6} {:5.1f} {} {:15} {}\n", index_of(id), data_.percent(node.total()),
                         times_of(node), calls, name);
  }

  void add_function(size_t id) {
    const TimeGraph::Node& node = graph_.nodes[id];
    if (node.arcs_in.empty()) text_ += fmt::format("{:49}<spontaneous>\n", "");
    for (const size_t edge : lightest_first(node.arcs_in))
      add_edge(edge, graph_.edges[edge].caller);
    const bool has_calls = node.calls + node.inner_calls != 0;
    add_primary_line(id, has_calls ? calls_column(node.calls, node.inner_calls) : "", name_of(id));
    const std::vector<size_t> callees = lightest_first(node.arcs_out);
    for (auto edge = callees.rbegin(); edge != callees.rend(); ++edge) {
      add_edge(*edge, graph_.edges[*edge].callee);
    }
  }

  void add_cycle(size_t id) {
    const TimeGraph::Node& cycle = graph_.nodes[id];
    add_primary_line(id, calls_column(cycle.calls, cycle.inner_calls),
                     fmt::format("<cycle {} as a whole> {}", cycle_numbers_[id], index_of(id)));
    std::vector<size_t> members = cycle.members;
    std::ranges::sort(members, {}, [&](size_t member) { return indexes_[member]; });
    for (const size_t member : members) {
      const TimeGraph::Node& node = graph_.nodes[member];
      text_ += fmt::format("{:12} {} {}     {}\n", "", times_of(node),
                           calls_column(node.calls, node.inner_calls), name_of(member));
    }
  }

  std::vector<size_t> lightest_first(std::vector<size_t> edges) const {
    std::ranges::stable_sort(edges, {}, [&](size_t index) {
      const TimeGraph::Edge& edge = graph_.edges[index];
      return std::tuple(edge.caller != edge.callee, !graph_.is_inner(edge), edge.total(),
                        edge.calls);
    });
    return edges;
  }

  void add_edge(size_t index, size_t other_end) {
    const TimeGraph::Edge& edge = graph_.edges[index];
    const uint64_t all_calls = graph_.nodes[graph_.whole_of(edge.callee)].calls;
    const std::string numbers =
        graph_.is_inner(edge) ? fmt::format("{:15} {}", "", calls_column(edge.calls, 0))
                              : fmt::format("{} {:7}/{:<7}", times_of(edge), edge.calls, all_calls);
    text_ += fmt::format("{:12} {}     {}\n", "", numbers, name_of(other_end));
  }

  void add_index() {
    std::vector<size_t> by_name = order_;
    std::ranges::stable_sort(by_name, {}, [&](size_t id) {
      return std::pair(is_cycle(id), std::string_view(data_.names[id]));
    });
    text_ += "\f\nIndex by function name\n\n";
    for (const size_t id : by_name) {
      text_ += fmt::format(
          "{:>6} {}\n", index_of(id),
          is_cycle(id) ? fmt::format("<cycle {}>", cycle_numbers_[id]) : data_.names[id]);
    }
  }

  const GprofData& data_;
  const TimeGraph& graph_;
  const GprofTableOptions& options_;
  std::vector<size_t> order_;
  std::vector<size_t> indexes_;
  std::vector<size_t> cycle_numbers_;
  std::string text_;
};

}  // namespace

std::string gprof_call_graph(const GprofData& data, const GprofTableOptions& options) {
  return CallGraphPrinter(data, options).print();
}

}  // namespace tally
