#include "engine/translate/edges.h"

#include "engine/calls/inlined_calls.h"
#include "engine/calls/transfers.h"
#include "engine/translate/call_emitter.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/counters.h"
#include "engine/translate/flags.h"
#include "engine/translate/indirect_sites.h"
#include "engine/translate/instruction_emitter.h"

namespace tally::engine {

using namespace x86;

namespace {

bool needs_engine(const Way& way) {
  return way.enters_function() && callee_info(way.arc).needs_engine();
}

bool are_flags_live_after(const Exit& exit) {
  const bool is_call = exit.way.kind == WayKind::call;
  const OpenCalls calls{exit.inlined, is_call ? exit.way.return_address() : 0};
  return !exit.has_lost_flags && live_flags_at(exit.way.target, calls) != 0;
}

class EdgeEmitter {
public:
  EdgeEmitter(bool is_hot, Mode mode)
      : area_(store.area(is_hot)), a_(area_.code), mode_(mode), is_hot_(is_hot) {}

  // Sets the exit's `edge`. Returns the place after its guard if it has one, or null if the target
  // cannot be translated.
  const uint8_t* emit_edge(uint32_t number) {
    Exit& exit = store.exits[number];
    if (exit.way.kind == WayKind::ret) {
      const uint8_t* start = begin_edge(exit, true);
      emit_return_edge(exit);
      return start;
    }
    const bool enters = exit.way.enters_function();
    Destination target = find(exit.way.target, enters ? 0 : exit.inlined);
    if (!target.is_valid()) return nullptr;
    const uint8_t* start = nullptr;
    if (exit.is_in_call) {
      exit.edge = called_entry(target);
    } else if (!enters && target.inlined == exit.inlined) {
      start = emit_plain_edge(exit, target);
    } else {
      start = emit_opening_edge(exit, target);
    }
    depend_on(target.trace, number);
    return start;
  }

private:
  Destination find(uint64_t address, InlinedId inlined = 0) const {
    return find_destination(address, inlined, is_hot_, mode_.is_counting);
  }

  // For the exits that follow an edge's counting.
  Exit onward_from(const Exit& exit) const {
    return {.trace = exit.trace, .is_counted = true, .is_hot = is_hot_};
  }

  const uint8_t* begin_edge(Exit& exit, bool are_flags_live) {
    exit.edge = store.offset_of(a_.position());
    if (exit.is_indirect_target()) emit_target_check(a_, exit, are_flags_live);
    return a_.position();
  }

  const uint8_t* emit_plain_edge(Exit& exit, Destination& target) {
    if (exit.is_counted && target.trace != 0 && target.lent == exit.lent) {
      exit.edge = store.traces[target.trace].body;
      return store.at(exit.edge);
    }
    const bool is_live = target.needs_flags && !exit.has_lost_flags;
    const uint8_t* start = begin_edge(exit, is_live);
    emit_count(a_, exit, mode_, target.lent, is_live);
    go_on_to(target);
    return start;
  }

  const uint8_t* emit_opening_edge(Exit& exit, Destination& target) {
    const Way& way = exit.way;
    const bool is_live = target.needs_flags && are_flags_live_after(exit);
    const bool is_plain_call = way.kind == WayKind::call && !is_live;
    const CodeOffset entry = is_plain_call ? called_entry(target) : 0;
    const uint8_t* start = begin_edge(exit, is_live);
    emit_count(a_, exit, mode_, 0, is_live);
    emit_save_flags_if(a_, is_live);
    emit_late_frames(a_, exit.inlined, mode_, onward_from(exit));
    if (is_plain_call) {
      emit_frame(a_, way.arc, mode_);
      a_.call(store.at(entry));
      finish_traces(emit_continuation_of(exit));
      return start;
    }
    if (way.kind == WayKind::call) {
      emit_frame(a_, way.arc, mode_);
      emit_call_ahead(a_, way.arc, way.return_address(), mode_, onward_from(exit));
    } else if (way.enters_function()) {
      emit_tail_call(a_, way.arc, mode_);
    }
    emit_restore_flags_if(a_, is_live);
    emit_lending(a_, mode_, 0, target.lent);
    go_on_to(target);
    return start;
  }

  // Inlined tail calls end here too, and need no frames for that.
  void emit_return_edge(Exit& exit) {
    emit_count(a_, exit, mode_, 0, true);
    if (const InlinedId call = call_returned_from(exit.inlined); call != 0) {
      emit_save_flags_if(a_, true);
      emit_late_frames(a_, call, mode_, onward_from(exit));
      emit_restore_flags_if(a_, true);
    }
    emit_return(a_, mode_);
  }

  void go_on_to(Destination& target) {
    if (target.trace != 0) return a_.jmp(store.at(store.traces[target.trace].body));
    finish_traces(target.trace = emit_planned_trace(area_));
  }

  CodeOffset called_entry(Destination& callee) {
    if (callee.trace != 0 && store.traces[callee.trace].called_entry != 0)
      return store.traces[callee.trace].called_entry;
    const CodeOffset entry = store.offset_of(a_.position());
    emit_called_entry(a_, mode_);
    emit_lending(a_, mode_, 0, callee.lent);
    go_on_to(callee);
    return store.traces[callee.trace].called_entry = entry;
  }

  // Returns the trace that it runs on into, if that is new.
  uint32_t emit_continuation_of(const Exit& call) {
    const uint64_t address = call.way.return_address();
    // A long row of calls is laid out in parts, as the room for it is not checked.
    constexpr size_t most_in_a_row = 16;
    const Destination next =
        ++continuations_ <= most_in_a_row ? find(address) : Destination{Decoded::truncated};
    const CodeOffset guard = emit_continuation(a_, call.way.arc, address, mode_,
                                               next.needs_flags && live_flags_at(address) != 0);
    if (next.is_valid() && next.trace == 0) {
      emit_lending(a_, mode_, 0, next.lent);
      const uint32_t trace = emit_planned_trace(area_);
      store.traces[trace].guard = guard;
      return trace;
    }
    const uint32_t number = emit_exit(a_, exit_to(address, onward_from(call)));
    if (next.is_valid() && next.lent == 0) {
      Exit& exit = store.exits[number];
      lead(exit, exit.edge = store.traces[next.trace].body);
      depend_on(next.trace, number);
    }
    return 0;
  }

  // The last exit of a hot trace is sure to be taken, so its edge takes the place of its jump.
  void finish_traces(uint32_t trace) {
    while (trace != 0) trace = emit_last_edge(store.traces[trace]);
  }

  // Returns the trace that follows, if there is a new one.
  uint32_t emit_last_edge(const Trace& trace) {
    Exit& exit = store.exits[trace.last_exit];
    const WayKind kind = exit.way.kind;
    const bool is_plain_call =
        kind == WayKind::call && exit.way.arc != 0 && !needs_engine(exit.way);
    const bool fits = kind == WayKind::ret ||
                      ((kind == WayKind::local || is_plain_call) && !are_flags_live_after(exit));
    if (!exit.is_hot || !fits) return 0;
    a_ = Assembler(store.at(trace.body + trace.code_size));
    if (kind == WayKind::ret) {
      emit_return_edge(exit);
      return 0;
    }
    Exit onward = exit_to(exit.way.target, onward_from(exit));
    onward.has_lost_flags = true;
    if (kind == WayKind::local) {
      emit_count(a_, exit, mode_, onward.lent = exit.lent, false);
      onward.inlined = exit.inlined;
      emit_exit(a_, onward);
      return 0;
    }
    emit_count(a_, exit, mode_, 0, false);
    emit_late_frames(a_, exit.inlined, mode_, onward_from(exit));
    emit_frame(a_, exit.way.arc, mode_);
    emit_call_exit(a_, onward, mode_);
    return emit_continuation_of(exit);
  }

  CodeArea& area_;
  Assembler& a_;
  const Mode mode_;
  const bool is_hot_;
  size_t continuations_ = 0;
};

uint32_t add_copy(Exit exit) {
  exit.stub = exit.edge = 0;
  return add_exit(exit);
}

}  // namespace

void resolve(Way& way, uint64_t target) {
  const bool is_direct = !way.is_indirect();
  if (!is_direct) way.target = target;
  if (way.kind == WayKind::indirect_call) way.kind = WayKind::call;
  if (way.kind == WayKind::stub_jump) way.kind = WayKind::tail_call;
  if (way.kind == WayKind::jump || way.kind == WayKind::fall_through ||
      way.kind == WayKind::indirect_jump) {
    const Crossing crossing = crossing_of(way.site, way.target, is_direct);
    const bool is_call = crossing == Crossing::tail_call && way.kind != WayKind::fall_through;
    way.kind = crossing == Crossing::none ? WayKind::local
               : is_call                  ? WayKind::tail_call
                                          : WayKind::entry;
    way.jumps |= !is_direct && way.kind == WayKind::local;
  }
  if (way.enters_function() && way.arc == 0)
    way.arc = arc_from(way.site, way.return_address(), function_at(way.target));
}

const uint8_t* link_exit(uint32_t number, Mode mode) {
  Exit& exit = store.exits[number];
  if (exit.edge != 0) return nullptr;  // another thread has
  resolve(exit.way, 0);
  if (needs_engine(exit.way)) return nullptr;
  const uint8_t* start = EdgeEmitter(exit.is_hot, mode).emit_edge(number);
  if (exit.edge == 0) return nullptr;
  exit.is_indirect_target() ? publish_target(number) : lead(exit, exit.edge);
  return start;
}

const uint8_t* promote_exit(uint32_t number, Mode mode) {
  Exit& exit = store.exits[number];
  if (exit.is_hot) return nullptr;  // another thread has
  exit.is_hot = true;
  unlink(exit);
  return link_exit(exit.is_indirect_target() ? add_copy(exit) : number, mode);
}

const uint8_t* link_indirect_target(uint32_t site, uint64_t target, Mode mode) {
  Exit exit = store.exits[site];
  resolve(exit.way, target);
  if (needs_engine(exit.way) || find_code(target) == nullptr) return nullptr;
  exit.is_hot = false;
  const uint32_t number = add_copy(exit);
  return link_exit(number, mode) != nullptr ? store.at(store.exits[number].edge) : nullptr;
}

}  // namespace tally::engine
