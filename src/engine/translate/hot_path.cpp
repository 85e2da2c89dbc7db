#include "engine/translate/hot_path.h"

#include <algorithm>

#include "engine/calls/call_stack.h"
#include "engine/calls/inlined_calls.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/counters.h"
#include "engine/translate/indirect_sites.h"

namespace tally::engine {
namespace {

using x86::Flow;

// Lengths are in instructions, and odds in 1024ths.
constexpr uint32_t certain = 1024;
constexpr uint32_t lowest_odds = certain / 4;
constexpr size_t enough_for_trace = 128;
constexpr size_t enough_to_join = 16;
constexpr size_t longest_unrolled_loop = 32;
constexpr size_t longest_inlined_call = 80;
// For one call site, with the traces that its side exits lead to.
constexpr uint32_t most_inlined = 400;

// The sum of a table's address and one of its entries leaves no flags that anything would read.
bool jumps_by_table(const PlannedBlock& block) {
  if (block.instructions.size() < 2 || block.last()->operand_register == x86::no_register)
    return false;
  const x86::Instruction& sum = *block.instructions.end()[-2].shape;
  return (sum.opcode == 0x01 || sum.opcode == 0x03) && sum.flags_overwritten == x86::status_flags &&
         sum.operand_register == block.last()->operand_register;
}

bool loads_stack_pointer(const PlannedBlock& block) {
  return std::ranges::any_of(block.instructions, [](const x86::PlacedInstruction& instruction) {
    return instruction->special == x86::Special::loads_stack_pointer;
  });
}

// Walks the first tier's traces. Each is its guide up to the exit that was taken most.
class HotPlanner {
public:
  HotPlanner(TracePlan& plan, uint64_t start, InlinedId inlined)
      : plan_(plan), start_(start), first_inlined_(inlined) {}

  bool plan() {
    uint64_t address = start_;
    InlinedId inlined = first_inlined_;
    if (begins_with_indirect_branch()) return true;
    while (PlannedBlock* block = add_guided_block(address, inlined)) {
      if (!choose_next(*block, inlined) || should_stop(*block, inlined)) break;
      address = block->way.target;
    }
    // A call that did not come back within the trace is better made for real.
    if (trial_.inlined != 0) plan_.drop_blocks_from(trial_.first_block);
    if (plan_.blocks().empty()) return false;
    for (const PlannedBlock& block : plan_.blocks()) {
      if (block.inlined != 0) inlined_size(block.inlined) += block.instructions.size();
    }
    return true;
  }

private:
  // Such a trace is where a guard leads when it fails, and needs no guide.
  bool begins_with_indirect_branch() {
    const PlannedBlock* block = plan_.add_block(start_, first_inlined_);
    if (block != nullptr && block->instructions.size() == 1 && block->way.is_indirect())
      return true;
    plan_.begin(plan_.is_counting(), true);
    return false;
  }

  bool find_guide(uint64_t address) {
    guide_ = find_first_tier(address, plan_.is_counting());
    index_ = 0;
    if (guide_ == nullptr) return false;
    times_left_ = times_taken(store.exits[guide_->last_exit]);
    for (const TraceBlock& block : guide_->blocks())
      times_left_ += times_taken(store.exits[block.side_exit]);
    return times_left_ > settings.hot_after / 32;
  }

  PlannedBlock* add_guided_block(uint64_t address, InlinedId inlined) {
    if (guide_ == nullptr && !find_guide(address)) return nullptr;
    PlannedBlock* block = plan_.add_block(address, inlined);
    if (block == nullptr) return nullptr;
    // The engine takes over from these with real frames only.
    const bool needs_frames = block->way.kind >= WayKind::transfer || loads_stack_pointer(*block);
    if (inlined != 0 && needs_frames) {
      plan_.drop_blocks_from(plan_.blocks().size() - 1);
      return nullptr;
    }
    const TraceBlock& known = guide_->blocks()[index_];
    block->record = known.record + 1;
    const Exit& last_exit = store.exits[guide_->last_exit];
    bool leaves_guide = ++index_ == guide_->block_count;
    if (leaves_guide && block->way.is_indirect()) {
      guard_likely_target(*block, last_exit);
    } else if (leaves_guide) {
      block->way = last_exit.way;
      block->is_unusual_return = block->way.kind == WayKind::ret && last_exit.heat == 0;
    }
    if (known.side_exit != 0) leaves_guide |= choose_side(*block, store.exits[known.side_exit]);
    if (leaves_guide) guide_ = nullptr;
    return block;
  }

  // Returns whether that is the exit's.
  bool choose_side(PlannedBlock& block, const Exit& side) {
    const uint32_t leaving = times_taken(side);
    const uint32_t staying = times_left_ - leaving;
    odds_ = odds_ * std::max(leaving, staying) / std::max(times_left_, 1U);
    times_left_ = staying;
    block.other_way = side.way;
    if (leaving > staying) std::swap(block.way, block.other_way);
    return leaving > staying;
  }

  void guard_likely_target(PlannedBlock& block, const Exit& site) {
    block.way.kind = site.way.kind;
    if (site.table == 0) return;
    const bool is_call = block.way.kind != WayKind::indirect_jump;
    const Exit* likeliest = nullptr;
    block.frees_flags = is_call || jumps_by_table(block);
    for_each_target(site, [&](const Exit& target) {
      if (likeliest == nullptr || times_taken(target) > times_taken(*likeliest))
        likeliest = &target;
      const OpenCalls calls{block.still_inlined,
                            target.way.kind == WayKind::call ? target.way.return_address() : 0};
      block.frees_flags = block.frees_flags && !needs_flags_at(target.way.target, calls);
    });
    if (likeliest == nullptr) block.frees_flags = false;
    if (!block.frees_flags || times_taken(*likeliest) * 4 < times_taken(site) * 3) return;
    odds_ = odds_ * times_taken(*likeliest) / std::max(times_taken(site), 1U);
    block.way = likeliest->way;
    block.is_guarded = true;
  }

  // A function that begins with a call through the PLT needs none, as that will be guarded too.
  bool needs_flags_at(uint64_t address, OpenCalls calls) const {
    const Trace* known = find_second_tier(address, 0, plan_.is_counting());
    return (known == nullptr || known->needs_flags) && live_flags_at(address, calls) != 0;
  }

  // Sets the calls that are inlined in the next block. False if the trace cannot go on.
  bool choose_next(PlannedBlock& block, InlinedId& inlined) {
    if (const InlinedId stub = guide_ != nullptr ? plan_.enter_stub() : 0; stub != 0) {
      inlined = stub;
      return true;
    }
    inlined = block.still_inlined;
    if (block.way.kind == WayKind::ret) return follow_return(block, inlined);
    if (block.way.enters_function()) return follow_call(block, inlined);
    return block.way.kind == WayKind::local;
  }

  bool follow_return(PlannedBlock& block, InlinedId& inlined) {
    if (block.is_unusual_return) return false;
    const InlinedId ended = call_returned_from(inlined);
    if (ended == 0) {
      trial_ = {};  // it was a tail call, and has come to its end
      return false;
    }
    const InlinedCall& call = inlined_info(ended);
    if (needs_flags_at(call.return_address, {call.caller})) return false;
    block.way = {call.return_address, block.way.site, 0, WayKind::local};
    block.is_guarded = true;
    block.still_inlined = inlined = call.caller;
    if (trial_.inlined != 0 && depth_within(inlined) <= inlined_info(trial_.inlined).depth)
      trial_ = {};
    return true;
  }

  bool follow_call(const PlannedBlock& block, InlinedId& inlined) {
    const Way& way = block.way;
    // One level is kept for a PLT stub.
    if (way.arc == 0 || way.arc == no_arc || callee_info(way.arc).needs_engine() ||
        callee_info(way.arc).hook != nullptr || depth_within(inlined) + 2U > deepest_inlining ||
        needs_flags_at(way.target, block.calls_after())) {
      return false;
    }
    const Slot function = arc_info(way.arc).function;
    for (InlinedId call = inlined; call != 0; call = inlined_info(call).caller) {
      if (arc_info(inlined_info(call).arc).function == function) return false;
    }
    inlined = inlined_call({inlined, way.arc, way.site, way.return_address(),
                            !CallStack(current_thread()).is_active(function)});
    if (trial_.inlined == 0) trial_ = {inlined, plan_.blocks().size(), plan_.length()};
    return inlined_size(inlined) < most_inlined;
  }

  bool should_stop(const PlannedBlock& block, InlinedId inlined) const {
    const uint64_t next = block.way.target;
    const size_t length = plan_.length();
    if (inlined != 0 && inlined_info(inlined).is_stub) return false;
    if (odds_ < lowest_odds || length >= enough_for_trace) return true;
    if (trial_.inlined != 0 && length - trial_.first_instruction > longest_inlined_call)
      return true;
    const auto visits = std::ranges::count_if(plan_.blocks(), [&](const PlannedBlock& each) {
      return each.inlined == inlined && each.start() <= next && next <= each.last().address;
    });
    if (next == start_ && inlined == first_inlined_)
      return length + length / visits > longest_unrolled_loop;
    // On a later round of an unrolled loop, everything has been visited.
    const auto rounds = std::ranges::count_if(plan_.blocks(), [&](const PlannedBlock& each) {
      return each.start() == start_ && each.inlined == first_inlined_;
    });
    if (visits >= rounds) return true;
    const bool goes_back = block.way.jumps && next <= block.last().address;
    return rounds == 1 && (goes_back || length >= enough_to_join) &&
           find_second_tier(next, inlined, plan_.is_counting()) != nullptr;
  }

  TracePlan& plan_;
  const uint64_t start_;
  const InlinedId first_inlined_;

  const Trace* guide_ = nullptr;
  size_t index_ = 0;         // of its next block
  uint32_t times_left_ = 0;  // how often that was reached
  uint64_t odds_ = certain;  // of getting this far
  // The outermost call that this trace has followed, until it returns.
  struct {
    InlinedId inlined = 0;
    size_t first_block = 0;
    size_t first_instruction = 0;
  } trial_;
};

}  // namespace

bool plan_hot_trace(TracePlan& plan, uint64_t start, InlinedId inlined, bool is_counting) {
  if (inlined != 0 && !inlined_info(inlined).is_stub && inlined_size(inlined) >= most_inlined)
    return false;
  plan.begin(is_counting, true);
  return HotPlanner(plan, start, inlined).plan();
}

}  // namespace tally::engine
