// Which locks a place waits for, and who holds them.

#include <fmt/core.h>

#include <map>

#include "analysis/findings.h"
#include "analysis/lock_costs.h"
#include "analysis/lookup.h"
#include "base/text.h"
#include "profile/numbers.h"

namespace tally {
namespace {

// "; for 85% of that its holder runs at bank.c:20, in audit". Its lines count together.
std::string describe_main_holder(const Profile& profile, const LockCost& cost) {
  std::map<std::pair<FunctionId, HolderState>, LockCost::Part> sums;
  for (const LockCost::Part& part : cost.holders) {
    if (part.state < HolderState::nobody) continue;
    const auto [sum, is_new] = sums.try_emplace({part.site.function, part.state}, part);
    if (!is_new) sum->second.time += part.time;
  }
  const auto most = std::ranges::max_element(sums, {}, [](auto& sum) { return sum.second.time; });
  if (most == sums.end() || most->second.time < cost.time / 5) return {};
  const LockCost::Part& holder = most->second;
  const std::string share = format_share(holder.time, cost.time);
  if (holder.state == HolderState::nobody)
    return fmt::format("; for {} of that it is changing hands, so take it less often", share);
  std::string place = profile.functions[holder.site.function].name;
  if (holder.site.file && holder.site.line != 0)
    place +=
        fmt::format(" ({}:{})", base_name(path_of(profile, holder.site.file)), holder.site.line);
  if (holder.state == HolderState::brief)
    return fmt::format("; for {} of that {} holds it briefly, so take it less often", share, place);
  return fmt::format("; for {} of that its holder {} in {}", share,
                     holder.state == HolderState::asleep  ? "sleeps"
                     : holder.state == HolderState::woken ? "waits for a CPU"
                                                          : "runs",
                     place);
}

}  // namespace

void Findings::explain_locks(Finding& finding, size_t event) const {
  if (event != waiting_event(profile_)) return;
  const auto is_its_wait = [&](StackId stack, const LockSite& site) {
    const bool is_handed_up = has_own_code_ && system_.own_caller(stack);
    const FunctionId leaf = function_at(profile_, profile_.stacks[stack].location);
    return finding.function == (is_handed_up ? site.host : leaf);
  };
  constexpr size_t most_locks = 2;
  size_t named = 0;
  for (const LockCost& cost : lock_costs(profile_, ownership_, is_its_wait)) {
    if (named++ == most_locks || cost.time < finding.cost / 10) break;
    const Lock& lock = profile_.locks[cost.lock];
    const bool is_condition = lock.kind == LockKind::condition;
    finding.reasons.push_back(
        {is_condition ? "condition" : "lock",
         fmt::format("{} {} for the {} {}{}",
                     cost.threads > 1 ? counted(cost.threads, "thread") + " wait" : "waits",
                     format_cost(cost.time, profile_.events[event]), name_of(lock.kind), lock.name,
                     is_condition ? " to be signalled" : describe_main_holder(profile_, cost))});
  }
}

}  // namespace tally
