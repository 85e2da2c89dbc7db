#include "views/tree_view.h"

#include <queue>

#include "analysis/context_tree.h"
#include "analysis/events.h"
#include "analysis/startup.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"
#include "views/names.h"

namespace tally {
namespace {

class ContextView {
public:
  ContextView(const Profile& profile, const ViewOptions& options)
      : profile_(profile),
        options_(options),
        event_(options.main_event()),
        tree_(profile,
              options.show_startup ? std::vector<bool>()
                                   : startup_frames(profile, FunctionCosts(profile)),
              true),
        total_(tree_.inclusive[0][event_]),
        samples_(profile.events[event_].kind == Accuracy::sampled ? sample_count(profile, event_)
                                                                  : 0),
        is_shown_(tree_.nodes.size()) {}

  std::string render() {
    choose_nodes();
    is_compact_ = 2 * deepest_shown() > options_.terminal.width / 3;
    TextTable table(
        {{"inclusive"}, {"%"}, {"error", false, 1}, {"self"}, {"function", true, 0, Cut::end}}, 60);
    std::vector<Step> pending;
    push_children({0}, pending);
    while (!pending.empty()) {
      const Step step = std::move(pending.back());
      pending.pop_back();
      add_row(step, table);
      if (step.others == 0) push_children(step, pending);
    }
    const char* legend =
        is_compact_ ? "A function with no branch before it is called by the line above." : "";
    return table.render(options_.terminal) + options_.terminal.paragraph(legend, Ink::faint);
  }

private:
  struct Step {
    uint32_t node = 0;
    std::string lead;    // drawn before this node's name
    std::string indent;  // and before those below it
    size_t others = 0;   // if not zero, the row sums so many children of `node` that are not shown
    uint64_t cost_of_others = 0;
  };

  uint64_t cost(uint32_t node) const { return tree_.inclusive[node][event_]; }

  // Grows the tree by its most costly node. Past the limit it goes on while a node holds 5% of
  // the total, so that a deep program still shows where its cost ends up.
  void choose_nodes() {
    std::priority_queue<std::pair<uint64_t, uint32_t>> frontier;
    frontier.emplace(total_, 0);
    const uint64_t least = options_.limit ? 1 : std::max<uint64_t>(1, total_ / 200);
    for (size_t rows = 0; !frontier.empty(); ++rows) {
      const auto [value, node] = frontier.top();
      const bool is_major = !options_.limit && value > total_ / 20 && rows < 400;
      if (rows > options_.limit_or(60) && !is_major) break;
      frontier.pop();
      is_shown_[node] = true;
      for (const uint32_t child : tree_.nodes[node].children) {
        if (cost(child) >= least) frontier.emplace(cost(child), child);
      }
    }
  }

  size_t deepest_shown() const {
    std::vector<size_t> depths(tree_.nodes.size());
    for (size_t node = 1; node < depths.size(); ++node) {
      if (is_shown_[node]) depths[node] = depths[tree_.nodes[node].parent] + 1;
    }
    return std::ranges::max(depths);
  }

  void push_children(const Step& parent, std::vector<Step>& pending) const {
    std::vector<Step> steps;
    Step rest{parent.node};
    for (const uint32_t child : tree_.nodes[parent.node].children) {
      if (is_shown_[child]) {
        steps.push_back({child});
      } else if (cost(child) > 0) {
        ++rest.others;
        rest.cost_of_others += cost(child);
      }
    }
    std::ranges::stable_sort(steps, std::greater<>(),
                             [&](const Step& step) { return cost(step.node); });
    if (rest.cost_of_others > total_ / 100) steps.push_back(rest);
    const bool branches = is_compact_ ? steps.size() > 1 : parent.node != 0;
    for (size_t index = steps.size(); index-- > 0;) {
      const bool is_last = index + 1 == steps.size();
      steps[index].lead = parent.indent + (!branches ? "" : is_last ? "└ " : "├ ");
      steps[index].indent = parent.indent + (!branches ? "" : is_last ? "  " : "│ ");
      pending.push_back(std::move(steps[index]));
    }
  }

  void add_row(const Step& step, TextTable& table) const {
    const Event& event = profile_.events[event_];
    const uint64_t inclusive = step.others > 0 ? step.cost_of_others : cost(step.node);
    const uint64_t self = step.others > 0 ? 0 : tree_.self[step.node][event_];
    const std::string name =
        step.others > 0
            ? "… " + counted(step.others, "other")
            : function_label(profile_, tree_.nodes[step.node].function, options_.show_symbols);
    const Ink ink = step.others > 0 ? Ink::faint : heat_ink(share_of(self, total_));
    table.add_row({cost_cell(inclusive, event),
                   {format_share(inclusive, total_)},
                   error_cell(inclusive, total_, samples_),
                   self > 0 ? cost_cell(self, event, ink) : TextTable::Cell{},
                   {cut_to_width(step.lead, options_.terminal.width / 3, Cut::start) + name, ink}});
  }

  const Profile& profile_;
  const ViewOptions& options_;
  size_t event_;
  const ContextTree tree_;
  uint64_t total_;
  uint64_t samples_;
  std::vector<bool> is_shown_;
  bool is_compact_ = false;  // an only child is not indented, which keeps deep chains on the screen
};

}  // namespace

std::string render_tree(const Profile& profile, const ViewOptions& options) {
  const bool has_stacks =
      !profile.stack_costs.empty() &&
      inclusive_sources(profile)[options.main_event()] == InclusiveSource::stacks;
  if (!has_stacks || options.is_restricted()) return render_callers(profile, options);
  return ContextView(profile, options).render();
}

}  // namespace tally
