#include "toolchain/assembler/counter_plan.h"

#include <algorithm>
#include <utility>

namespace tally {
namespace {

constexpr uint32_t no_site = UINT32_MAX;

class CounterPlanner {
public:
  CounterPlanner(const std::vector<Step>& steps, const FunctionText& text)
      : steps_(steps), instructions_(text.instructions), site_at_(steps.size(), no_site) {}

  CounterPlan plan(const std::vector<uint32_t>& parts,
                   const std::unordered_set<std::string_view>& returning_base) {
    const std::vector<uint32_t> runs = find_runs();
    std::vector<uint32_t> site_of_run(steps_.size(), no_site);
    const auto site_for = [&](uint32_t step) {
      uint32_t& site = site_of_run[runs[step]];
      if (site == no_site) site = add_site(step, runs);
      return site;
    };
    site_for(0);
    for (const uint32_t part : parts) plan_.parts.push_back({steps_[part].point, site_for(part)});
    mark_base_loads(returning_base);
    return std::move(plan_);
  }

private:
  // For a mark, the one that follows it.
  const InstructionText& instruction_of(uint32_t step) const {
    return instructions_[steps_[step].instruction];
  }

  bool has_unknown_way_in(uint32_t i) const {
    return i == 0 || steps_[i].arrival.by_table || steps_[i].arrival.from_afar;
  }

  template <typename Visit>
  void for_each_successor(uint32_t i, Visit visit) const {
    if (steps_[i].falls_through() && i + 1 < steps_.size()) visit(i + 1);
    if (steps_[i].target != Step::elsewhere) visit(steps_[i].target);
  }

  // For each step, the first of those that run exactly as often as it does.
  std::vector<uint32_t> find_runs() const {
    std::vector<uint32_t> ways_in(steps_.size());
    std::vector<uint32_t> runs(steps_.size());
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      runs[i] = i;
      for_each_successor(i, [&](uint32_t next) { ++ways_in[next]; });
    }
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].flow != Step::Flow::next && steps_[i].flow != Step::Flow::jump) continue;
      for_each_successor(i, [&](uint32_t next) {
        if (next > i && ways_in[next] == 1 && !has_unknown_way_in(next)) runs[next] = runs[i];
      });
    }
    return runs;
  }

  uint32_t add_site(uint32_t step, const std::vector<uint32_t>& runs) {
    // Debuggers and unwinders look for the frame's setup at the very start.
    const bool is_entry = step == 0;
    while (
        step + 1 < steps_.size() && runs[step + 1] == runs[step] &&
        (is_entry ? instruction_of(step).is_frame_setup : instruction_of(step).must_follow_label)) {
      ++step;
    }
    site_at_[step] = static_cast<uint32_t>(plan_.sites.size());
    plan_.sites.push_back({.step = step, .keeps_flags = are_flags_live(step)});
    return site_at_[step];
  }

  bool are_flags_live(uint32_t step) const {
    constexpr int patience = 1000;
    for (int seen = 0; seen < patience && step < steps_.size(); ++seen) {
      const processor::FlagUse flags = instruction_of(step).flags;
      if (flags != processor::FlagUse::untouched) return flags == processor::FlagUse::read;
      step = steps_[step].flow == Step::Flow::jump ? steps_[step].target : step + 1;
    }
    return true;
  }

  // Follows control from wherever the base is lost up to the next counter, which must load it.
  void mark_base_loads(const std::unordered_set<std::string_view>& returning_base) {
    std::vector<bool> is_lost(steps_.size());
    std::vector<uint32_t> pending;
    const auto lose = [&](uint32_t i) {
      if (!is_lost[i]) pending.push_back(i);
      is_lost[i] = true;
    };
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      if (i == 0 || steps_[i].arrival.from_afar) lose(i);
      if (steps_[i].flow == Step::Flow::call && !returning_base.contains(steps_[i].callee)) {
        for_each_successor(i, lose);
      }
    }
    while (!pending.empty()) {
      const uint32_t i = pending.back();
      pending.pop_back();
      if (site_at_[i] != no_site) {
        plan_.sites[site_at_[i]].loads_base = true;
        if (!plan_.sites[site_at_[i]].keeps_flags) continue;
      }
      if (steps_[i].flow == Step::Flow::ret) plan_.loads_before_return.push_back(i);
      if (steps_[i].flow == Step::Flow::call) continue;
      for_each_successor(i, lose);
      for (uint32_t to = 0; steps_[i].flow == Step::Flow::indirect_jump && to < steps_.size();
           ++to) {
        if (steps_[to].arrival.by_table) lose(to);
      }
    }
  }

  const std::vector<Step>& steps_;
  const std::vector<InstructionText>& instructions_;
  std::vector<uint32_t> site_at_;
  CounterPlan plan_;
};

}  // namespace

bool can_return_base(const FunctionSteps& function, const FunctionText& text) {
  for (uint32_t i = 0; i < function.steps.size(); ++i) {
    const Step& step = function.steps[i];
    const bool jumps = step.flow == Step::Flow::jump || step.flow == Step::Flow::branch;
    const bool leaves = step.flow == Step::Flow::indirect_jump
                            ? !function.table_jumps.contains(i)
                            : jumps && step.target == Step::elsewhere;
    // __morestack relies on what follows its call.
    if (leaves || step.callee == "__morestack") return false;
  }
  // A naked function sets up no frame, and returns from inline assembly.
  return text.instructions.front().is_frame_setup && !text.is_global && !text.uses_base_register &&
         !text.is_resolver;
}

CounterPlan plan_counters(const FunctionSteps& function, const FunctionText& text,
                          const std::vector<uint32_t>& parts,
                          const std::unordered_set<std::string_view>& returning_base) {
  CounterPlan plan = CounterPlanner(function.steps, text).plan(parts, returning_base);
  if (!returning_base.contains(function.symbol)) plan.loads_before_return.clear();
  return plan;
}

}  // namespace tally
