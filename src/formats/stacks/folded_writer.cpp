#include <algorithm>
#include <map>

#include "analysis/lookup.h"
#include "analysis/numbering.h"
#include "base/error.h"
#include "formats/escapes.h"
#include "formats/stacks/stack_export.h"
#include "formats/stacks/stack_formats.h"
#include "profile/fractions.h"
#include "profile/markers.h"

namespace tally {
namespace {

// Flame graph tools call their unit samples, so those are given where they say the same as the
// time.
size_t folded_event(const Profile& profile, const ExportOptions& options) {
  const size_t event = exported_event(profile, options);
  const bool is_plain_time = !options.event_is_chosen && profile.events.size() == 2 &&
                             profile.events[event].name == "cpu_time";
  return is_plain_time ? profile.find_event("samples").value_or(event) : event;
}

std::string folded_name(const Function& function) {
  if (function.name.empty()) return std::string(unknown_marker);
  const bool looks_like_a_comment = function.name.starts_with("# ") || function.name == "#";
  return escaped(function.name, looks_like_a_comment ? ";#" : ";");
}

std::string in_samples(uint64_t microsamples) {
  std::string text = fmt::format("{}.{:06}", microsamples / microsamples_per_sample,
                                 microsamples % microsamples_per_sample);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

// The stacks as a tree of names, so overloads share a line. Node 0 is the root.
class FoldedTree {
public:
  FoldedTree(const Profile& profile, size_t event)
      : has_fractions_(profile.events[event].name == microsamples_event) {
    std::map<std::string, uint32_t> numbers;
    std::vector<uint32_t> name_of_function;
    for (const Function& function : profile.functions) {
      const auto [entry, is_new] = numbers.try_emplace(folded_name(function), names_.size());
      if (is_new) names_.push_back(entry->first);
      name_of_function.push_back(entry->second);
    }
    Numbering children;
    std::vector<uint32_t> node_of_stack;
    for (const StackNode& frame : profile.stacks) {
      const uint32_t parent = frame.caller ? node_of_stack[frame.caller.index] : 0;
      const uint32_t name = name_of_function[function_at(profile, frame.location).index];
      const auto [number, is_new] = children.number(pair_key(parent, name));
      node_of_stack.push_back(number + 1);
      if (!is_new) continue;
      nodes_[parent].children.push_back(number + 1);
      nodes_.push_back({name});
    }
    for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
      nodes_[node_of_stack[profile.stack_costs.key(row).stack.index]].cost +=
          profile.stack_costs.values(row)[event];
    }
  }

  // In the order of the stacks' text, holding one line at a time.
  void write(const ByteSink& out) const {
    // A reader would take lines that all end in two numbers for a differential flame graph.
    const bool closes_stacks = std::ranges::all_of(nodes_, [&](const Node& node) {
      return node.cost == 0 || ends_like_a_count(names_[node.name]);
    });
    std::string line;
    std::vector<Step> steps;
    for (push_children(0, 0, steps); !steps.empty();) {
      const Step step = std::move(steps.back());
      steps.pop_back();
      line.replace(step.start, line.npos, step.text);
      if (step.text.ends_with(';')) {
        push_children(step.node, line.size(), steps);
        continue;
      }
      const uint64_t cost = nodes_[step.node].cost;
      out(line.append(closes_stacks ? "; " : " ")
              .append(has_fractions_ ? in_samples(cost) : std::to_string(cost)) += '\n');
    }
  }

private:
  struct Node {
    uint32_t name = 0;
    uint64_t cost = 0;
    std::vector<uint32_t> children;
  };
  // "name" stands for a node's own line, and "name;" for the lines below it.
  struct Step {
    std::string text;
    size_t start = 0;  // in the line
    uint32_t node = 0;
  };

  void push_children(uint32_t parent, size_t start, std::vector<Step>& steps) const {
    const auto first = std::ssize(steps);
    for (const uint32_t child : nodes_[parent].children) {
      const Node& node = nodes_[child];
      if (node.cost != 0) steps.push_back({names_[node.name], start, child});
      if (!node.children.empty()) steps.push_back({names_[node.name] + ';', start, child});
    }
    std::ranges::sort(steps.begin() + first, steps.end(), std::greater(), &Step::text);
  }

  bool has_fractions_;
  std::vector<std::string> names_;
  std::vector<Node> nodes_{1};
};

}  // namespace

void write_folded(const Profile& profile, const ExportOptions& options, const ByteSink& out) {
  const size_t event = folded_event(profile, options);
  FoldedTree(WithStacks(profile, {event}, options.warn).profile(), event).write(out);
}

}  // namespace tally
