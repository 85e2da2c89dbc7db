#include "views/tree_view.h"

#include <queue>
#include <unordered_set>

#include "analysis/events.h"
#include "analysis/function_tree.h"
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
        tree_(profile, event_,
              options.bottom_up ? TreeDirection::bottom_up : TreeDirection::top_down,
              options.show_startup ? std::vector<bool>()
                                   : startup_frames(profile, FunctionCosts(profile))),
        total_(tree_[FunctionTree::root].cost),
        samples_(profile.events[event_].kind == Accuracy::sampled ? sample_count(profile, event_)
                                                                  : 0) {}

  std::string render() {
    choose_nodes();
    TextTable table(
        {{options_.bottom_up ? "self" : "inclusive"},
         {"%"},
         {"error", false, 1},
         {"self"},
         {options_.bottom_up ? "function, then its callers" : "function", true, 0, Cut::end}},
        60);
    std::vector<Step> pending;
    push_children({FunctionTree::root}, pending);
    while (!pending.empty()) {
      const Step step = std::move(pending.back());
      pending.pop_back();
      add_row(step, table);
      if (step.others == 0) push_children(step, pending);
    }
    return table.render(options_.terminal) + options_.terminal.paragraph(legend(), Ink::faint);
  }

private:
  struct Step {
    uint32_t node = 0;
    std::string lead;    // drawn before this node's name
    std::string indent;  // and before those below it
    size_t others = 0;   // if not zero, the row sums so many children of `node` that are not shown
    uint64_t cost_of_others = 0;
  };

  std::string legend() const {
    if (!options_.bottom_up)
      return is_compact_ ? "A function with no branch before it is called by the line above." : "";
    return std::string("A caller has the part of the function's self cost that came through it.") +
           (is_compact_ ? " An indented function with no branch calls the line above." : "") +
           (tree_.is_estimate() ? " Those parts are estimated from the costs of calls." : "");
  }

  std::vector<uint32_t> children_of(uint32_t node) {
    std::vector<uint32_t> children = tree_.children(node);
    if (node != FunctionTree::root) return children;
    std::erase_if(children, [&](uint32_t child) {
      const FunctionId function = tree_[child].function;
      return !options_.shows(function) || !options_.shows(profile_.functions[function].file);
    });
    return children;
  }

  // Grows the tree by its most costly node. Past the limit it goes on while a node holds 5% of
  // the total, so that a deep program still shows where its cost ends up. Far callers count for
  // less, or else one function's would fill the screen.
  void choose_nodes() {
    constexpr uint32_t near_callers = 3;
    std::priority_queue<std::pair<uint64_t, uint32_t>> frontier;
    frontier.emplace(total_, FunctionTree::root);
    const bool shows_little = !options_.limit && !options_.is_restricted();
    const uint64_t least = shows_little ? std::max<uint64_t>(1, total_ / 200) : 1;
    size_t deepest = 0;
    for (size_t rows = 0; !frontier.empty(); ++rows) {
      const auto [value, node] = frontier.top();
      const bool is_major = !options_.limit && value > total_ / 20 && rows < 400;
      if (rows > options_.limit_or(60) && !is_major) break;
      frontier.pop();
      shown_.insert(node);
      const uint32_t depth = tree_[node].depth;
      deepest = std::max<size_t>(deepest, depth);
      const uint64_t distance = options_.bottom_up ? std::max(depth, near_callers) - 2 : 1;
      for (const uint32_t child : children_of(node)) {
        if (tree_[child].cost >= least) frontier.emplace(tree_[child].cost / distance, child);
      }
    }
    is_compact_ = 2 * deepest > options_.terminal.width / 3;
  }

  void push_children(const Step& parent, std::vector<Step>& pending) {
    std::vector<Step> steps;
    Step rest{parent.node};
    for (const uint32_t child : children_of(parent.node)) {
      if (shown_.contains(child)) {
        steps.push_back({child});
      } else {
        ++rest.others;
        rest.cost_of_others += tree_[child].cost;
      }
    }
    if (rest.cost_of_others > total_ / 100) steps.push_back(rest);
    const uint32_t depth = tree_[parent.node].depth;
    const bool is_plain = !is_compact_ || (options_.bottom_up && depth <= 1);
    const bool branches = is_plain ? depth > 0 : steps.size() > 1;
    for (size_t index = steps.size(); index-- > 0;) {
      const bool is_last = index + 1 == steps.size();
      steps[index].lead = parent.indent + (!branches ? "" : is_last ? "└ " : "├ ");
      steps[index].indent = parent.indent + (!branches ? "" : is_last ? "  " : "│ ");
      pending.push_back(std::move(steps[index]));
    }
  }

  void add_row(const Step& step, TextTable& table) const {
    const Event& event = profile_.events[event_];
    const FunctionTree::Node node = tree_[step.node];
    const uint64_t cost = step.others > 0 ? step.cost_of_others : node.cost;
    const uint64_t self = step.others > 0 ? 0 : node.self;
    const std::string name = step.others > 0
                                 ? "… " + counted(step.others, "other")
                                 : function_label(profile_, node.function, options_.show_symbols);
    const uint64_t heat = options_.bottom_up && node.depth == 1 ? cost : self;
    const Ink ink = step.others > 0 ? Ink::faint : heat_ink(share_of(heat, total_));
    table.add_row({cost_cell(cost, event),
                   {format_share(cost, total_)},
                   error_cell(cost, total_, samples_),
                   self > 0 ? cost_cell(self, event, ink) : TextTable::Cell{},
                   {cut_to_width(step.lead, options_.terminal.width / 3, Cut::start) + name, ink}});
  }

  const Profile& profile_;
  const ViewOptions& options_;
  size_t event_;
  FunctionTree tree_;
  uint64_t total_;
  uint64_t samples_;
  std::unordered_set<uint32_t> shown_;
  bool is_compact_ = false;  // an only child is not indented, which keeps deep chains on the screen
};

}  // namespace

std::string render_tree(const Profile& profile, const ViewOptions& options) {
  const InclusiveSource source = inclusive_sources(profile)[options.main_event()];
  const bool has_stacks = !profile.stack_costs.empty() && source == InclusiveSource::stacks;
  const bool is_drawn = options.bottom_up ? has_stacks || !profile.arcs.empty()
                                          : has_stacks && !options.is_restricted();
  return is_drawn ? ContextView(profile, options).render() : render_callers(profile, options);
}

}  // namespace tally
