#pragma once

// Unwinds one thread's stack again and again, cheaply. Each return address's rule is worked out
// once. The last stack is kept with the words of memory that led to it, and where those are
// unchanged, so is its outer part.

#include "recording/heap/books.h"
#include "recording/heap/session.h"
#include "runtime/heap/tables.h"

namespace tally::heap {

// A frame's registers, as its callee returns.
struct FrameState {
  uint64_t return_address;
  uint64_t sp;
  uint64_t fp;
};

class StackWalker {
public:
  static constexpr size_t deepest_stack = 4096;
  static constexpr size_t frames_kept_of_deeper = 256;

  // False if memory has run out.
  bool walk(FrameState state);

  // After a walk: the stack as a Node. `intern(caller, place)` gives the Ref of one of the others.
  template <typename Intern>
  Node settle(Intern intern) {
    Ref node = known_.size() > 0 ? known_[known_.size() - 1].node : 0;
    for (size_t index = tail_.size(); index-- > 0;) node = intern(node, tail_[index]);
    for (size_t index = fresh_.size(); index-- > 1;) {
      node = intern(node, fresh_[index].place);
      if (is_reusable_) remember(fresh_[index], node);
    }
    return {fresh_[0].place, node};
  }

  void forget_stack() { known_.set_size(0); }
  bool is_readable(uint64_t address) {
    return address % sizeof(uint64_t) == 0 &&
           (readable_pages_[address / page_size % std::size(readable_pages_)] ==
                (address | (page_size - 1)) ||
            learn_if_readable(address));
  }

private:
  class GeneralTarget;

  struct Rule {
    enum Kind : uint8_t {
      by_sp,
      by_fp,
      realigned,  // the CFA is saved at an offset from the frame pointer
      root,
      other,  // these are left to unwind::walk
      inferred_by_sp,
      inferred_by_fp,
    };
    uint64_t return_address = 0;
    uint64_t place = 0;
    int32_t cfa_offset = 0;
    int16_t fp_offset = 0;  // where the caller's is saved, from the CFA; 0 if it is unchanged
    Kind kind = other;

    uint64_t hash() const { return return_address; }
    bool has_key_of(const Rule& rule) const { return return_address == rule.return_address; }
    bool is_used() const { return return_address != 0; }
  };

  struct FreshFrame {
    FrameState state;
    uint64_t place;
    uint64_t fp_slot;   // where the caller's frame pointer was read, or 0
    uint64_t cfa_slot;  // likewise
    Rule::Kind kind;
  };

  struct KnownFrame {
    FrameState state;
    Ref node;
    uint32_t checks : 31;   // how many of them lead from here to the root
    uint32_t needs_fp : 1;  // the way there depends on the frame pointer
  };

  struct Check {
    uint64_t address;
    uint64_t value;
  };

  static Rule work_out_rule(uint64_t return_address);
  Rule rule_at(uint64_t return_address);
  bool learn_if_readable(uint64_t address);
  bool joins_known_stack(const FrameState& state);
  bool step(FreshFrame& frame, const Rule& rule, FrameState& state);
  bool walk_tail();
  bool cut_deep_stack();
  void remember(const FreshFrame& frame, Ref node);

  FlatSet<Rule, AtFork::copied> rules_;
  uint32_t unloadings_seen_ = 0;
  bool is_reusable_ = false;
  List<FreshFrame, AtFork::copied> fresh_;  // innermost first
  List<uint64_t, AtFork::copied> tail_;     // the places beyond those, likewise
  List<KnownFrame, AtFork::copied> known_;  // outermost first
  List<Check, AtFork::copied> checks_;      // likewise
  uint64_t readable_pages_[128] = {};       // the last byte of each
};

// Takes the checks of the outermost frame to be in place.
inline void StackWalker::remember(const FreshFrame& frame, Ref node) {
  bool needs_fp = frame.kind != Rule::by_sp && frame.kind != Rule::root;
  if (known_.size() > 0) {
    const KnownFrame& caller = known_[known_.size() - 1];
    checks_.set_size(caller.checks);
    checks_.add({caller.state.sp - sizeof(uint64_t), caller.state.return_address});
    if (caller.needs_fp && frame.fp_slot != 0) checks_.add({frame.fp_slot, caller.state.fp});
    if (frame.cfa_slot != 0) checks_.add({frame.cfa_slot, caller.state.sp});
    needs_fp |= caller.needs_fp && frame.fp_slot == 0;
  }
  known_.add({frame.state, node, static_cast<uint32_t>(checks_.size()), needs_fp});
}

}  // namespace tally::heap
