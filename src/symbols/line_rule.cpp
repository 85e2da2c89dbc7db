#include "symbols/line_rule.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace tally {
namespace {

using StepList = std::vector<uint32_t>;

// Picks the first part of each line within one function.
class FirstPartFinder {
public:
  explicit FirstPartFinder(std::span<const Step> steps)
      : steps_(steps), visits_(steps.size()), is_normal_(steps.size()) {
    for (uint32_t i = 0; i < steps.size(); ++i) {
      if (steps[i].is_table_target) table_targets_.push_back(i);
    }
    ++visit_;
    if (!steps.empty()) visit_from(0, 0, steps.size() - 1);
    for (size_t i = 0; i < steps.size(); ++i) is_normal_[i] = visits_[i] == visit_;
  }

  StepList find() {
    const auto line_of = [&](uint32_t i) {
      return std::tuple(steps_[i].inlined_copy, steps_[i].point.file, steps_[i].point.line);
    };
    StepList order;
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].point.line != 0) order.push_back(i);
    }
    std::ranges::stable_sort(order, {}, line_of);
    StepList parts;
    for (auto start = order.begin(); start != order.end();) {
      const auto end = std::find_if(start, order.end(),
                                    [&](uint32_t i) { return line_of(i) != line_of(*start); });
      add_first_part({start, end}, parts);
      start = end;
    }
    std::ranges::sort(parts);
    return parts;
  }

private:
  void add_first_part(StepList line, StepList& parts) {
    // Cleanups for exceptions borrow the lines of ordinary code.
    if (std::ranges::any_of(line, [&](uint32_t i) { return is_normal_[i]; })) {
      std::erase_if(line, [&](uint32_t i) { return !is_normal_[i]; });
    }
    const uint32_t first = past_opening_jump(line);
    // The compiler may copy a part onto several paths, as it does with `break` and destructors.
    std::erase_if(line, [&](uint32_t i) {
      return i < first || steps_[i].point.column != steps_[first].point.column ||
             (is_jump(i) && !is_jump(first));
    });
    ++visit_;
    for (const uint32_t copy : line) {
      if (visits_[copy] == visit_) continue;
      parts.push_back(copy);
      visit_from(copy, first, line.back());
    }
  }

  // A loop opens with a jump to its condition, and `} else` with the last jump of the block above.
  uint32_t past_opening_jump(const StepList& line) const {
    if (!is_jump(line.front())) return line.front();
    for (const uint32_t from : {steps_[line.front()].target, line.front()}) {
      const auto code =
          std::ranges::find_if(line, [&](uint32_t i) { return i >= from && !is_jump(i); });
      if (code != line.end()) return *code;
    }
    return line.front();
  }

  bool is_jump(uint32_t i) const { return steps_[i].flow == Step::Flow::jump; }

  // Marks what can follow `start` without an exception and without leaving [low, high].
  void visit_from(uint32_t start, size_t low, size_t high) {
    StepList pending;
    const auto reach = [&](uint32_t i) {
      if (low <= i && i <= high && std::exchange(visits_[i], visit_) != visit_) {
        pending.push_back(i);
      }
    };
    bool has_seen_table = false;
    for (reach(start); !pending.empty();) {
      const uint32_t i = pending.back();
      pending.pop_back();
      reach(steps_[i].target);
      if (steps_[i].falls_through() && i < high && !steps_[i + 1].is_landing_pad) reach(i + 1);
      if (steps_[i].flow == Step::Flow::indirect_jump && !std::exchange(has_seen_table, true)) {
        std::ranges::for_each(table_targets_, reach);
      }
    }
  }

  std::span<const Step> steps_;
  StepList table_targets_;
  std::vector<uint32_t> visits_;  // the number of the last search that reached each step
  uint32_t visit_ = 0;
  std::vector<bool> is_normal_;  // reached without an exception
};

// Whether `symbol` is a variant of a constructor or destructor that does its work by `callee`.
bool is_outer_variant(std::string_view symbol, std::string_view callee) {
  if (symbol.size() != callee.size() || !symbol.starts_with("_Z")) return false;
  const size_t at = std::ranges::mismatch(symbol, callee).in1 - symbol.begin();
  return at > 0 && at < symbol.size() && (symbol[at - 1] == 'C' || symbol[at - 1] == 'D') &&
         '0' <= symbol[at] && symbol[at] < callee[at] && callee[at] <= '2' &&
         symbol.substr(at + 1) == callee.substr(at + 1);
}

// Thunks, and other functions that the compiler wrote, would count another's lines again.
bool only_borrows_lines(const FunctionSteps& function) {
  for (const char* prefix : {"_ZTh", "_ZTv", "_ZTc", "_ZTW", "_GLOBAL__sub_", "__tls_init"}) {
    if (function.symbol.starts_with(prefix)) return true;
  }
  return std::ranges::any_of(function.callees, [&](std::string_view callee) {
    return is_outer_variant(function.symbol, callee);
  });
}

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
    parts.push_back(only_borrows_lines(function) ? StepList()
                                                 : FirstPartFinder(function.steps).find());
  }
  settle_shared_lines(functions, parts);
  return parts;
}

}  // namespace tally
