#include "profile/merge/tail_calls.h"

#include <algorithm>
#include <map>
#include <set>

#include "processor/jumps.h"
#include "profile/profile_builder.h"

namespace tally {
namespace {

std::string_view code_at(const Profile& profile, const Location& location) {
  const std::vector<CodeRange>& code = profile.modules[location.module].code;
  const auto after = std::ranges::upper_bound(code, location.address, {}, &CodeRange::address);
  const bool is_x86_64 = profile.modules[location.module].machine == processor::Machine::x86_64;
  if (after == code.begin() || !is_x86_64) return {};
  const CodeRange& range = *std::prev(after);
  return std::string_view(range.bytes)
      .substr(std::min(location.address - range.address, range.bytes.size()));
}

class TailCalls {
public:
  explicit TailCalls(Profile& profile) : profile_(profile), builder_(profile) {
    for (const Arc& arc : profile.arcs.keys()) {
      if (!arc.site) continue;
      const Location site = profile.locations[arc.site];
      const FunctionId callee = profile.locations[arc.callee].function;
      if (!site.module || site.address == 0) continue;
      Site& known = sites_[{site.module, site.address}];
      known.location = arc.site;
      known.callees.insert(callee);
      if (!processor::starts_with_jump(code_at(profile, site))) continue;
      // Which of several jumps was taken is unknown, so the frame gets no address.
      LocationId& frame = jumps_[site.function].try_emplace(callee, arc.site).first->second;
      if (frame != arc.site) frame = unplaced(site.function);
    }
  }

  // The frames that stand for `caller` where the next frame is in `callee`.
  const std::vector<LocationId>& frames_between(LocationId caller, FunctionId callee) {
    const auto [entry, is_new] = answers_.try_emplace({caller, callee});
    if (is_new) entry->second = work_out(caller, callee);
    return entry->second;
  }

  bool met_ambiguity() const { return met_ambiguity_; }

private:
  struct Site {
    LocationId location;
    std::set<FunctionId> callees;
  };

  LocationId unplaced(FunctionId function) {
    return builder_.location({.module = profile_.functions[function].module, .function = function});
  }

  // A sampled frame's address is somewhere inside its call instruction.
  const Site* site_around(const Location& frame) const {
    const auto after = sites_.upper_bound({frame.module, frame.address});
    if (after == sites_.begin()) return nullptr;
    const auto& [place, site] = *std::prev(after);
    const Location& call = profile_.locations[site.location];
    const bool is_inside =
        call.function == frame.function &&
        frame.address - place.second < processor::length_of_instruction(code_at(profile_, call));
    return is_inside ? &site : nullptr;
  }

  // The shortest chain of jumps from a callee of the site to `goal`, with both; empty for none.
  std::vector<FunctionId> chain_to(FunctionId goal, const Site& site,
                                   FunctionId avoided = {}) const {
    std::map<FunctionId, FunctionId> reached_from;
    std::vector<FunctionId> queue;
    const auto reach = [&](FunctionId function, FunctionId from) {
      if (function != avoided && reached_from.emplace(function, from).second)
        queue.push_back(function);
    };
    for (const FunctionId callee : site.callees) reach(callee, {});
    for (size_t next = 0; next < queue.size() && !reached_from.contains(goal); ++next) {
      const auto jumps = jumps_.find(queue[next]);
      if (jumps == jumps_.end()) continue;
      for (const auto& jump : jumps->second) reach(jump.first, jumps->first);
    }
    std::vector<FunctionId> chain;
    if (!reached_from.contains(goal)) return chain;
    for (FunctionId step = goal; step; step = reached_from[step]) chain.push_back(step);
    std::ranges::reverse(chain);
    return chain;
  }

  std::vector<LocationId> work_out(LocationId caller, FunctionId callee) {
    const Site* site = site_around(profile_.locations[caller]);
    auto chain = site != nullptr ? chain_to(callee, *site) : std::vector<FunctionId>();
    if (chain.empty()) return {caller};
    const auto is_avoidable = [&](FunctionId step) {
      return !chain_to(callee, *site, step).empty();
    };
    met_ambiguity_ |= std::erase_if(chain, is_avoidable) > 0;
    std::vector<LocationId> frames = {site->location};
    for (size_t step = 0; step + 1 < chain.size(); ++step) {
      const auto& jumps = jumps_[chain[step]];
      const auto jump = jumps.find(chain[step + 1]);
      frames.push_back(jump != jumps.end() ? jump->second : unplaced(chain[step]));
    }
    return frames;
  }

  Profile& profile_;
  ProfileBuilder builder_;
  std::map<std::pair<ModuleId, uint64_t>, Site> sites_;
  std::map<FunctionId, std::map<FunctionId, LocationId>> jumps_;
  std::map<std::pair<LocationId, FunctionId>, std::vector<LocationId>> answers_;
  bool met_ambiguity_ = false;
};

}  // namespace

bool restore_tail_callers(Profile& profile) {
  TailCalls calls(profile);
  const Table<StackNode> old = std::exchange(profile.stacks, {});
  ProfileBuilder builder(profile);
  std::vector<StackId> new_callers;
  for (const StackNode& node : old) {
    StackId stack;
    if (node.caller) {
      stack = new_callers[node.caller.index];
      const FunctionId function = profile.locations[node.location].function;
      for (const LocationId frame : calls.frames_between(old[node.caller].location, function)) {
        stack = builder.stack(stack, frame);
      }
    }
    new_callers.push_back(stack);
  }
  const auto restore = [&](StackId& stack) {
    if (stack) stack = builder.stack(new_callers[stack.index], old[stack].location);
  };
  for (size_t row = 0; row < profile.stack_costs.size(); ++row)
    restore(profile.stack_costs.key(row).stack);
  for (LockWait& wait : profile.lock_waits) restore(wait.holder);
  return !calls.met_ambiguity();
}

}  // namespace tally
