#include "symbols/lines/first_parts.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

namespace tally {
namespace {

using StepList = std::vector<uint32_t>;

// A function's control flow, with the edges that close loops left out.
class ForwardFlow {
public:
  explicit ForwardFlow(const FunctionSteps& function)
      : steps_(function.steps),
        table_jumps_(function.table_jumps),
        ranks_(steps_.size()),
        visits_(steps_.size()) {
    auto next_rank = static_cast<uint32_t>(steps_.size());
    start_search();
    if (function.body < steps_.size()) rank_from(function.body, next_rank);
    first_normal_rank_ = next_rank;
    for (uint32_t root = 0; root < steps_.size(); ++root) rank_from(root, next_rank);
  }

  // Reverse postorder: a step ranks below all that can follow it.
  uint32_t rank(uint32_t step) const { return ranks_[step]; }
  // Whether it can be reached without an exception, or the resuming of a coroutine.
  bool is_normal(uint32_t step) const { return ranks_[step] >= first_normal_rank_; }

  void start_search() { ++search_; }
  bool is_reached(uint32_t step) const { return visits_[step] == search_; }

  // Reaches what can follow `start`, up to a rank.
  void reach_from(uint32_t start, uint32_t last_rank) {
    visits_[start] = search_;
    for (StepList pending = {start}; !pending.empty();) {
      const uint32_t step = pending.back();
      pending.pop_back();
      for_each_successor(step, [&](uint32_t next) {
        if (rank(next) <= rank(step) || rank(next) > last_rank || is_reached(next)) return;
        visits_[next] = search_;
        pending.push_back(next);
      });
    }
  }

private:
  template <typename Visit>
  void for_each_successor(uint32_t i, Visit visit) const {
    if (steps_[i].falls_through() && i + 1 < steps_.size() &&
        !steps_[i + 1].arrival.never_from_above) {
      visit(i + 1);
    }
    if (steps_[i].target < steps_.size()) visit(steps_[i].target);
    if (steps_[i].flow != Step::Flow::indirect_jump) return;
    for (auto [jump, end] = table_jumps_.equal_range(i); jump != end; ++jump) visit(jump->second);
  }

  void rank_from(uint32_t root, uint32_t& next_rank) {
    if (is_reached(root)) return;
    for (std::vector pending = {std::pair(root, false)}; !pending.empty();) {
      const auto [step, is_finished] = pending.back();
      pending.pop_back();
      if (is_finished) ranks_[step] = --next_rank;
      if (is_reached(step)) continue;
      visits_[step] = search_;
      pending.emplace_back(step, true);
      for_each_successor(step, [&](uint32_t next) {
        if (!is_reached(next)) pending.emplace_back(next, false);
      });
    }
  }

  std::span<const Step> steps_;
  const std::multimap<uint32_t, uint32_t>& table_jumps_;
  StepList ranks_;
  uint32_t first_normal_rank_ = 0;
  std::vector<uint32_t> visits_;  // the number of the last search that reached each step
  uint32_t search_ = 0;
};

// The source text of a function.
struct Extent {
  SourcePoint start;
  uint32_t last_line = 0;

  bool holds(const SourcePoint& point) const {
    return point.file == start.file && start.line <= point.line && point.line <= last_line;
  }
};

Extent extent_of(const FunctionSteps& function) {
  Extent extent;
  for (const Step& step : function.steps) {
    if (extent.start.line == 0) extent.start = step.point;
    if (step.point.file == extent.start.file && step.inlined_copy == 0) {
      extent.last_line = std::max(extent.last_line, step.point.line);
    }
  }
  return extent;
}

// Keeps the steps that pass the test, unless none does.
template <typename Test>
void prefer_steps(StepList& steps, Test test) {
  if (std::ranges::any_of(steps, test)) std::erase_if(steps, std::not_fn(test));
}

// `line` has the steps of one line, in the order of their addresses.
void add_first_part(std::span<const Step> steps, ForwardFlow& flow, StepList line,
                    StepList& parts) {
  // Cleanups for exceptions borrow the lines of ordinary code.
  prefer_steps(line, [&](uint32_t i) { return flow.is_normal(i); });
  // A loop opens with a jump to its condition, and `} else` with the last jump of the block above.
  prefer_steps(line, [&](uint32_t i) { return !steps[i].is_filler(); });

  // GCC may lead some ways to a `break` through a copy of it, and all through a last one.
  std::erase_if(line, [&](uint32_t i) {
    const uint32_t next = steps[i].kind == Step::Kind::nop ? i + 1 : steps[i].target;
    return steps[i].is_filler() && next < steps.size() && flow.rank(next) > flow.rank(i) &&
           steps[next].point == steps[i].point &&
           steps[next].inlined_copy == steps[i].inlined_copy &&
           flow.is_normal(next) == flow.is_normal(i);
  });

  // A loop's condition may lie after its body.
  uint32_t first = line.front();
  std::ranges::sort(line, {}, [&](uint32_t i) { return flow.rank(i); });
  flow.start_search();
  flow.reach_from(line.front(), flow.rank(first));
  if (flow.is_reached(first)) first = line.front();

  // The compiler may copy a part onto several paths, as it does with `break` and destructors.
  std::erase_if(line, [&](uint32_t i) { return steps[i].point != steps[first].point; });
  flow.start_search();
  for (const uint32_t copy : line) {
    if (flow.is_reached(copy)) continue;
    parts.push_back(copy);
    flow.reach_from(copy, flow.rank(line.back()));
  }
}

StepList first_parts_within(const FunctionSteps& function) {
  const std::vector<Step>& steps = function.steps;
  const auto line_of = [&](uint32_t i) {
    return std::tuple(steps[i].inlined_copy, steps[i].point.file, steps[i].point.line);
  };
  ForwardFlow flow(function);
  const Extent extent = extent_of(function);
  StepList order;
  for (uint32_t i = function.body; i < steps.size(); ++i) {
    // Clang places its landing pads at the closing brace, which may have no other code.
    const bool is_borrowed = !flow.is_normal(i) && extent.holds(steps[i].point) &&
                             steps[i].point.line == extent.last_line;
    if (steps[i].point.line != 0 && !is_borrowed) order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, line_of);
  StepList parts;
  for (auto start = order.begin(); start != order.end();) {
    const auto end =
        std::find_if(start, order.end(), [&](uint32_t i) { return line_of(i) != line_of(*start); });
    add_first_part(steps, flow, {start, end}, parts);
    start = end;
  }
  std::ranges::sort(parts);
  return parts;
}

// Whether `symbol` is a variant of a constructor or destructor that does its work by `callee`.
bool is_outer_variant(std::string_view symbol, std::string_view callee) {
  if (symbol.size() != callee.size() || !symbol.starts_with("_Z")) return false;
  const size_t at = std::ranges::mismatch(symbol, callee).in1 - symbol.begin();
  return at > 0 && at < symbol.size() && (symbol[at - 1] == 'C' || symbol[at - 1] == 'D') &&
         '0' <= symbol[at] && symbol[at] < callee[at] && callee[at] <= '2' &&
         symbol.substr(at + 1) == callee.substr(at + 1);
}

// Whether the compiler wrote it only to call another, whose lines it would count again.
bool is_wrapper(const FunctionSteps& function) {
  return std::ranges::any_of(function.steps, [&](const Step& step) {
    const std::string_view callee = step.callee;
    return callee == "_gfortran_set_args" || is_outer_variant(function.symbol, callee);
  });
}

// Instances of one template start at the same point, and add up. Where a function is nested in
// another, as a lambda is, its opening line belongs to the outer one and the rest to itself.
bool yields_line(const Extent& own, const Extent& other, const SourcePoint& point) {
  if (own.start == other.start || !own.holds(point) || !other.holds(point)) return false;
  const bool is_inner = other.start < own.start;
  return is_inner == (point.line == (is_inner ? own : other).start.line);
}

void settle_shared_lines(std::span<const FunctionSteps> functions, std::vector<StepList>& parts) {
  std::vector<Extent> extents;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<Extent>> claims;
  for (size_t f = 0; f < functions.size(); ++f) {
    const Extent& extent = extents.emplace_back(extent_of(functions[f]));
    for (const uint32_t part : parts[f]) {
      const SourcePoint& point = functions[f].steps[part].point;
      auto& rivals = claims[{point.file, point.line}];
      if (extent.holds(point) && std::ranges::count(rivals, extent.start, &Extent::start) == 0) {
        rivals.push_back(extent);
      }
    }
  }
  for (size_t f = 0; f < functions.size(); ++f) {
    std::erase_if(parts[f], [&](uint32_t part) {
      const SourcePoint& point = functions[f].steps[part].point;
      return std::ranges::any_of(claims[{point.file, point.line}], [&](const Extent& other) {
        return yields_line(extents[f], other, point);
      });
    });
  }
}

}  // namespace

std::vector<StepList> first_parts(std::span<const FunctionSteps> functions) {
  std::vector<StepList> parts;
  for (const FunctionSteps& function : functions) {
    const bool is_skipped = only_borrows_lines(function.symbol) || is_wrapper(function);
    parts.push_back(is_skipped ? StepList() : first_parts_within(function));
  }
  settle_shared_lines(functions, parts);
  return parts;
}

}  // namespace tally
