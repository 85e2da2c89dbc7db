#include "collect/patch/detours.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "recording/meter/patches.h"

namespace tally {
namespace {

class DetourPlanner {
public:
  explicit DetourPlanner(const FunctionBody& function) : function_(function), code_(function.code) {
    for (const CodeInstruction& instruction : code_) {
      if (const auto target = instruction.target()) targets_.insert(*target);
      if (instruction.shape.flow == x86::Flow::indirect_jump) has_unknown_targets_ = true;
    }
  }

  void divert_entry(size_t jump_size) {
    const Stretch run = shortest_run(index_of(function_.entry), 0, jump_size);
    if (size_of(run) < jump_size) fail("it is shorter than a jump, with no padding nearby");
    if (const char* obstacle = obstacle_in(run, true)) fail("{}", obstacle);
    runs_.push_back(run);
    entry_is_diverted_ = true;
  }

  void divert_loads() {
    for (const uint64_t address : function_.return_address_loads) {
      if (!divert(index_of(address))) fail("it reads its own return address");
    }
  }

  // A new detour may itself hold the target of a branch.
  void divert_branches() {
    for (bool changed = true; changed;) {
      changed = false;
      for (size_t index = 0; index < code_.size(); ++index) {
        if (run_holding(index) != nullptr || !leads_into_detour(code_[index])) continue;
        if (code_[index].is_call() || !divert(index)) fail("it branches into its first bytes");
        changed = true;
      }
    }
  }

  std::vector<Detour> detours() const {
    std::vector<Detour> all;
    for (const Stretch& run : runs_) {
      Detour& detour = all.emplace_back();
      for (size_t index = run.first; index <= run.last; ++index) {
        const CodeInstruction& moved = code_[index];
        // A branch may skip a prefix, but the copy has no place for it to land.
        if (targets_.upper_bound(moved.address) != targets_.lower_bound(moved.end())) {
          fail("it branches into the middle of an instruction");
        }
        const auto loads = std::ranges::count(function_.return_address_loads, moved.address);
        detour.push_back({moved, loads != 0});
      }
    }
    return all;
  }

private:
  struct Stretch {
    size_t first = 0;
    size_t last = 0;
  };

  size_t index_of(uint64_t address) const {
    return std::ranges::lower_bound(code_, address, {}, &CodeInstruction::address) - code_.begin();
  }
  uint64_t size_of(Stretch run) const { return code_[run.last].end() - code_[run.first].address; }
  bool has_next(size_t index) const {
    return index + 1 < code_.size() && code_[index + 1].address == code_[index].end();
  }

  Stretch* run_holding(size_t index) {
    const auto found = std::ranges::find_if(
        runs_, [index](Stretch run) { return run.first <= index && index <= run.last; });
    return found != runs_.end() ? &*found : nullptr;
  }

  // From `first`, long enough for a jump and to hold `wanted`, as far as the code goes.
  Stretch shortest_run(size_t first, size_t wanted, size_t jump_size = meter::jump_size) const {
    Stretch run{first, first};
    while ((run.last < wanted || size_of(run) < jump_size) && has_next(run.last)) ++run.last;
    return run;
  }

  static bool can_be_moved(const CodeInstruction& instruction) {
    const x86::Instruction& shape = instruction.shape;
    if (shape.flow == x86::Flow::indirect_call) {
      return shape.operand.base != x86::rsp && shape.operand_register != x86::rsp;
    }
    return shape.flow != x86::Flow::counted_branch && shape.flow != x86::Flow::transaction &&
           shape.flow != x86::Flow::far && !(shape.is_rip_relative && shape.has_32_bit_address);
  }

  // No jump table leads into the straight run of code at a function's entry.
  const char* obstacle_in(Stretch run, bool is_entry) const {
    bool is_reached = true;
    for (size_t index = run.first; index <= run.last; ++index) {
      const CodeInstruction& instruction = code_[index];
      if (!can_be_moved(instruction)) return "it starts with an instruction that cannot be moved";
      if (instruction.is_call() && index < run.last) return "a call returns into its first bytes";
      const bool is_target = targets_.contains(instruction.address);
      const bool is_dead = !is_reached && !is_target && instruction.is_padding();
      const bool may_be_in_table = has_unknown_targets_ && !(is_entry && is_reached);
      if (index > run.first && !is_dead && (may_be_in_table || (!is_reached && !is_target))) {
        return "a jump table or an exception may lead into its first bytes";
      }
      is_reached = !is_dead && instruction.falls_through();
    }
    return nullptr;
  }

  // Makes a detour around the instruction, or lengthens the one just before it.
  bool divert(size_t wanted) {
    constexpr size_t farthest = 12;
    if (run_holding(wanted) != nullptr) return true;
    for (size_t first = wanted; wanted - first < farthest; --first) {
      Stretch* const earlier = run_holding(first);
      const Stretch run = shortest_run(earlier != nullptr ? earlier->first : first, wanted);
      bool is_free = run.last >= wanted && size_of(run) >= meter::jump_size;
      for (size_t index = wanted; index <= run.last; ++index) {
        is_free = is_free && run_holding(index) == nullptr;
      }
      if (is_free && obstacle_in(run, false) == nullptr) {
        (earlier != nullptr ? *earlier : runs_.emplace_back()) = run;
        return true;
      }
      if (earlier != nullptr || first == 0) break;
    }
    return false;
  }

  bool leads_into_detour(const CodeInstruction& instruction) const {
    const std::optional<uint64_t> target = instruction.target();
    if (!target) return false;
    if (*target == function_.entry) return entry_is_diverted_ && !instruction.is_call();
    return std::ranges::any_of(runs_, [&](Stretch run) {
      return code_[run.first].address < *target && *target < code_[run.last].end();
    });
  }

  const FunctionBody& function_;
  const std::vector<CodeInstruction>& code_;
  std::set<uint64_t> targets_;
  bool has_unknown_targets_ = false;
  bool entry_is_diverted_ = false;
  std::vector<Stretch> runs_;
};

}  // namespace

std::vector<Detour> plan_detours(const FunctionBody& function, EntryJump jump) {
  DetourPlanner planner(function);
  if (jump != EntryJump::none) planner.divert_entry(static_cast<size_t>(jump));
  planner.divert_loads();
  planner.divert_branches();
  return planner.detours();
}

}  // namespace tally
