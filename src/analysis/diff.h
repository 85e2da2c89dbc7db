#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/costs.h"
#include "analysis/function_costs.h"
#include "profile/profile.h"

namespace tally {

// The same thing in the old profile and in the new one.
template <typename T>
struct Both {
  T before{};
  T after{};
  auto operator<=>(const Both&) const = default;
};

// How far apart two costs are, whichever is larger.
inline uint64_t magnitude(Both<uint64_t> cost) {
  return std::max(cost.before, cost.after) - std::min(cost.before, cost.after);
}

// Why two profiles cannot be compared on this event; empty if they can. Differences in how they
// were recorded are reasons unless `force` is set.
std::string why_not_comparable(const Profile& before, const Profile& after,
                               const std::string& event, bool force);

// What changed between two profiles, which may be of different builds and must outlive it.
struct Diff {
  // `main_event` must be comparable.
  Diff(const Profile& old_profile, const Profile& new_profile, const std::string& main_event);

  // An id is none on the side where the function does not exist.
  using FunctionPair = Both<FunctionId>;
  struct Line {
    uint32_t function = 0;  // an index into `functions`; of the inlined one for inlined code
    Both<FileId> file;
    Both<uint32_t> line;  // 0 on the side where it did not run
    Both<uint64_t> cost;  // in the main event
  };

  const Profile& before;
  const Profile& after;
  FunctionCosts old_costs;
  FunctionCosts new_costs;
  std::vector<Both<size_t>> events;  // those that both have, the main one first
  // Both are ranked by the change in the main event. Every function is here, but only the lines
  // that changed.
  std::vector<FunctionPair> functions;
  std::vector<Line> lines;
  std::vector<std::string> notes;

  // `event` is an index into `events`.
  Event event(size_t index = 0) const;                  // as accurate as the worse side
  std::vector<Line> changed_lines(size_t event) const;  // as `lines`, for any event
  Both<uint64_t> total(size_t event = 0) const;
  Both<uint64_t> self(FunctionPair function, size_t event = 0) const;
  Both<uint64_t> inclusive(FunctionPair function, size_t event = 0) const;
  Both<uint64_t> calls(FunctionPair function) const;
  bool has_inclusive(size_t event = 0) const;
  bool has_calls() const { return before.has_call_counts && after.has_call_counts; }
  // The profile to describe a function from: the new one, unless the function is gone.
  const Profile& profile_of(FunctionPair function) const { return function.after ? after : before; }
  static FunctionId id_of(FunctionPair function) {
    return function.after ? function.after : function.before;
  }

  // The cost in and below the functions that `glob` matched. Throws if none ran on one side.
  Both<uint64_t> cost_below(const std::string& glob, const Both<std::vector<bool>>& matches) const;
  // Leaves only the functions of these sets, what they call, and the lines of those.
  void keep_below(const Both<std::vector<bool>>& sets);
};

// Whether a cost grew by no more than so many percent.
bool is_within_limit(long double before, long double after, double limit);

// A limit on how much one cost may grow.
struct Gate {
  std::string subject;  // a glob of functions; empty for the total
  Both<uint64_t> cost;
  std::optional<double> limit;  // in percent; none if the cost is only reported

  bool passed() const;
};

}  // namespace tally
