#include "analysis/lock_costs.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/costs.h"
#include "analysis/lookup.h"

namespace tally {
namespace {

class LockSites {
public:
  LockSites(const Profile& profile, const Ownership& ownership)
      : profile_(profile), ownership_(ownership) {}

  const LockSite& of(StackId stack) {
    const auto [entry, is_new] = sites_.try_emplace(stack);
    if (is_new && stack) entry->second = find(stack);
    return entry->second;
  }

private:
  const Location& location_of(StackId stack) const {
    return profile_.locations[profile_.stacks[stack].location];
  }

  // The innermost frame that passes the test, and the function that it called.
  std::pair<StackId, FunctionId> innermost(StackId stack, auto test) const {
    FunctionId callee;
    for (; stack && !test(location_of(stack)); stack = profile_.stacks[stack].caller)
      callee = location_of(stack).function;
    return {stack, callee};
  }

  LockSite find(StackId leaf) const {
    auto found = innermost(leaf, [&](const Location& at) { return ownership_.is_own(at); });
    const bool is_own = !!found.first;
    if (!is_own) {
      found = innermost(leaf, [&](const Location& at) {
        return at.module && at.module != location_of(leaf).module;
      });
    }
    if (!found.first) found = {leaf, {}};
    const Location& location = location_of(found.first);
    LockSite site{.host = location.function, .function = location.function, .callee = found.second};
    const PositionId position = ownership_.own_position(location);
    if (position) {
      site.function = profile_.positions[position].function;
      site.file = profile_.positions[position].file;
      site.line = profile_.positions[position].line;
    }
    site.callers = callers_of(found.first, position, is_own);
    return site;
  }

  std::vector<FunctionId> callers_of(StackId stack, PositionId position, bool only_own) const {
    constexpr size_t most_callers = 2;
    std::vector<FunctionId> callers;
    if (position) position = profile_.positions[position].inlined_at;
    while (callers.size() < most_callers) {
      if (position) {
        const Position& at = profile_.positions[position];
        if (!only_own || ownership_.is_own(at.file)) callers.push_back(at.function);
        position = at.inlined_at;
        continue;
      }
      if (!(stack = profile_.stacks[stack].caller)) break;
      const Location& location = location_of(stack);
      if (only_own && !ownership_.is_own(location)) continue;
      position = location.position;
      if (!position) callers.push_back(location.function);
    }
    return callers;
  }

  const Profile& profile_;
  const Ownership& ownership_;
  std::map<StackId, LockSite> sites_;
};

using PartTimes = std::map<std::pair<LockSite, HolderState>, uint64_t>;

std::vector<LockCost::Part> ranked_parts(const PartTimes& times) {
  std::vector<LockCost::Part> parts;
  for (const auto& [key, time] : times) parts.push_back({key.first, key.second, time});
  std::ranges::stable_sort(parts, std::greater(), &LockCost::Part::time);
  return parts;
}

}  // namespace

std::optional<size_t> waiting_event(const Profile& profile) {
  const std::optional<size_t> event = profile.find_event("wall_time");
  return event && profile.events[*event].kind != Accuracy::exact ? event : std::nullopt;
}

std::vector<LockCost> lock_costs(const Profile& profile, const Ownership& ownership,
                                 const std::function<bool(StackId, const LockSite&)>& counts) {
  struct Sums {
    std::vector<uint64_t> costs;
    std::set<ThreadId> threads;
    PartTimes waiters, holders;
  };
  const std::optional<size_t> event = waiting_event(profile);
  if (!event || profile.locks.empty()) return {};
  LockSites sites(profile, ownership);
  std::map<LockId, Sums> sums;
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const StackCost& key = profile.stack_costs.key(row);
    const std::span<const uint64_t> values = profile.stack_costs.values(row);
    if (!key.wait || values[*event] == 0 || (counts && !counts(key.stack, sites.of(key.stack))))
      continue;
    const LockWait& wait = profile.lock_waits[key.wait];
    Sums& sum = sums[wait.lock];
    sum.costs.resize(values.size());
    std::ranges::transform(sum.costs, values, sum.costs.begin(), capped_sum);
    sum.threads.insert(key.thread);
    sum.waiters[{sites.of(key.stack), {}}] += values[*event];
    sum.holders[{sites.of(wait.holder), wait.state}] += values[*event];
  }
  std::vector<LockCost> locks;
  for (auto& [lock, sum] : sums) {
    if (sum.holders.size() == 1 && sum.holders.begin()->first.second == HolderState::unrecorded)
      sum.holders.clear();
    locks.push_back({lock, sum.costs[*event], sum.costs,
                     sum.threads.contains({}) ? 0 : sum.threads.size(), ranked_parts(sum.waiters),
                     ranked_parts(sum.holders)});
  }
  std::ranges::stable_sort(locks, std::greater(), &LockCost::time);
  return locks;
}

std::string_view name_of(LockKind kind) {
  constexpr std::string_view names[] = {"mutex", "rwlock", "condition"};
  return names[static_cast<size_t>(kind)];
}

std::string_view name_of(HolderState state) {
  constexpr std::string_view names[] = {"unrecorded", "unseen", "nobody", "running",
                                        "asleep",     "brief",  "woken"};
  return names[static_cast<size_t>(state)];
}

std::string describe_holder(const Profile& profile, const LockCost::Part& holder) {
  const FunctionId callee = holder.site.callee;
  const std::string inside = callee ? " in " + profile.functions[callee].name : "";
  switch (holder.state) {
    case HolderState::running:
      return "holder runs" + inside;
    case HolderState::asleep:
      return "holder sleeps" + inside;
    case HolderState::woken:
      return "holder waits for a CPU";
    case HolderState::brief:
      return "held briefly";
    case HolderState::nobody:
      return "changing hands";
    default:
      return "holder not seen";
  }
}

}  // namespace tally
