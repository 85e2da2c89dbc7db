#include "views/graph_view.h"

#include <cmath>

#include "analysis/events.h"
#include "analysis/startup.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/header.h"
#include "views/names.h"
#include "views/terminal.h"

namespace tally {
namespace {

// For the inside of a quoted label, where Graphviz would expand escapes and entities.
std::string dot_text(std::string_view text, size_t longest) {
  std::string escaped;
  for (const char letter : cut_to_width(printable(text), longest, Cut::middle)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return escaped;
}

// The class or namespace gets a line of its own.
std::string node_name(std::string_view name) {
  constexpr size_t longest = 48;
  size_t last_scope = name.npos;
  int nesting = 0;
  for (size_t index = 0; index < name.size(); ++index) {
    if (name[index] == '<' || name[index] == '(') ++nesting;
    if (name[index] == '>' || name[index] == ')') --nesting;
    if (nesting == 0 && index > 0 && name.substr(index).starts_with("::")) last_scope = index;
  }
  if (last_scope == name.npos) return dot_text(name, longest);
  return dot_text(name.substr(0, last_scope), longest) + "\\n" +
         dot_text(name.substr(last_scope + 2), longest);
}

class DotGraph {
public:
  DotGraph(const Profile& profile, const GraphOptions& options)
      : profile_(profile),
        options_(options),
        event_(profile.events[options.event]),
        graph_(profile),
        total_(graph_.functions.totals[options.event]) {}

  std::string render() const {
    const std::vector<bool> hidden =
        options_.show_startup ? std::vector<bool>() : startup_frames(profile_, graph_.functions);
    const PrunedGraph pruned = prune(graph_, options_.event, options_.limits, hidden);
    const std::string title =
        dot_text(options_.title.empty() ? describe_runs(profile_) : options_.title, 90);
    std::string text = fmt::format("digraph \"{}\" {{\n", title);
    text += "node [shape=box, fontname=\"Helvetica\", width=0.375, height=0.25];\n";
    text += "edge [fontname=\"Helvetica\", fontsize=10];\n";
    text += legend(title, pruned.nodes.size());
    for (const FunctionId function : pruned.nodes) text += node(function);
    for (const PrunedGraph::Edge& call : pruned.edges) text += edge(call);
    return text + "}\n";
  }

private:
  std::string cost_text(uint64_t cost) const { return format_brief_cost(cost, event_); }
  std::string cost_and_share(uint64_t cost) const {
    return fmt::format("{} ({:.1f}%)", cost_text(cost), 100 * share_of(cost, total_));
  }
  std::string part_of_total(double fraction) const {
    return cost_text(
        static_cast<uint64_t>(std::clamp(fraction, 0.0, 0.999) * static_cast<double>(total_)));
  }

  std::string legend(const std::string& title, size_t nodes) const {
    constexpr size_t legend_width = 110;
    std::string label = title + "\\l";
    const auto add = [&](const std::string& line) {
      label += dot_text(line, legend_width) + "\\l";
    };
    add(fmt::format("Total {}: {} ({})", event_.name, format_cost(total_, event_),
                    describe_accuracy(event_)));
    const uint64_t samples = sample_count(profile_, options_.event);
    if (event_.kind == Accuracy::sampled && samples > 0) {
      add(fmt::format("Sampling error: at most ±{:.1f}% of the total, at 95% confidence",
                      100 * sampling_error(0.5, samples)));
    }
    add(fmt::format("Showing {}; dropped nodes below {} and edges below {}", counted(nodes, "node"),
                    part_of_total(options_.limits.node_fraction),
                    part_of_total(options_.limits.edge_fraction)));
    const std::vector<std::string> notes = distinct_notes(profile_);
    for (size_t note = 0; note < std::min<size_t>(notes.size(), 6); ++note) {
      const std::string lines = Terminal{.width = legend_width}.paragraph(notes[note]);
      for (const std::string_view line : split(trim(lines), '\n')) add(std::string(line));
    }
    return fmt::format("Legend [shape=plaintext, fontsize=12, label=\"{}\"];\n", label);
  }

  std::string node(FunctionId function) const {
    const uint64_t self = graph_.functions.self[function.index][options_.event];
    const uint64_t inclusive = graph_.functions.inclusive[function.index][options_.event];
    const std::string name = function_label(profile_, function, options_.show_symbols);
    std::string label = fmt::format("{}\\n{}\\r", node_name(name), cost_and_share(self));
    if (inclusive != self) label += fmt::format("of {}\\r", cost_and_share(inclusive));
    const double heat = std::sqrt(share_of(self, total_));
    return fmt::format(
        "N{} [label=\"{}\", tooltip=\"{}\", fontsize={:.1f}, style=filled, "
        "fillcolor=\"0.04 {:.3f} 1\"];\n",
        function.index, label, dot_text(name, 300), 10 + 30 * heat, 0.55 * heat);
  }

  std::string edge(const PrunedGraph::Edge& call) const {
    const double share = std::min(1.0, share_of(call.cost, total_));
    const bool is_recursion = call.cost == 0 && call.caller == call.callee;
    std::string label = is_recursion ? "recursion" : cost_text(call.cost);
    if (call.calls > 0) label += fmt::format("\\n {}×", format_brief_count(call.calls));
    const char* style = call.is_indirect ? "dotted" : is_recursion ? "dashed" : "solid";
    return fmt::format("N{} -> N{} [label=\" {}\", weight={}, penwidth={:.2f}, style={}];\n",
                       call.caller.index, call.callee.index, label, 1 + std::lround(100 * share),
                       0.6 + 4 * share, style);
  }

  const Profile& profile_;
  const GraphOptions& options_;
  const Event& event_;
  const CallGraph graph_;
  uint64_t total_;
};

}  // namespace

std::string render_graph(const Profile& profile, const GraphOptions& options,
                         std::string_view format) {
  if (options.event >= profile.events.size()) fail("this profile has no costs to draw");
  std::string source = DotGraph(profile, options).render();
  if (format == "dot") return source;
  if (!find_on_path("dot")) {
    fail("{} output needs Graphviz's dot: install the graphviz package, or ask for dot output",
         format);
  }
  CommandOutput drawing = capture_command({"dot", fmt::format("-T{}", format)}, source);
  if (!drawing.status.succeeded() || drawing.output.empty()) {
    fail("dot could not draw the graph: {}", trim(drawing.errors));
  }
  return std::move(drawing.output);
}

}  // namespace tally
