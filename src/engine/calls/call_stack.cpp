#include "engine/calls/call_stack.h"

#include "engine/calls/collection.h"
#include "engine/calls/context_tree.h"
#include "engine/code/code_map.h"

namespace tally::engine {

using namespace recording;

const uint8_t* return_to_engine;

void CallStack::push(Slot arc, uint64_t stack_pointer, const uint8_t* resume) const {
  if (address_of(&next()) + frame_size() > address_of(&thread_.at<Frame>(frames_end))) {
    recover_from_overflow();
  }
  const Slot function = arc_info(arc).function;
  const FunctionInfo& info = function_info(function);
  auto& activations = thread_.at<uint32_t>(function);
  if (info.flags != 0 && activations == 0) before_flagged_function(thread_, info.flags, arc);

  Frame& frame = next();
  frame = {.stack_pointer = stack_pointer,
           .resume = address_of(info.needs_engine() ? return_to_engine : resume),
           .arc = arc,
           .function = function,
           .context = thread_.slab().context};
  note_totals(frame);
  thread_.slab().top = address_of(&frame);
  ++activations;
  if (settings.most_contexts != 0 && function != no_function) {
    enter_context(thread_, function, (stack_pointer & Frame::tail_call) != 0);
  }
}

void CallStack::count_call(Slot arc) const {
  if (should_count(thread_)) ++thread_.at<ArcCosts>(arc).calls;
}

void CallStack::push_tail_call(Slot arc) const {
  const Slot function = arc_info(arc).function;
  const bool is_plt = function_info(function).is_plt;
  if (thread_.at<uint32_t>(function) == 0 || is_plt) {
    push(arc, top().stack_pointer | Frame::tail_call, pointer(top().resume));
  } else if (settings.most_contexts != 0) {
    enter_context(thread_, function, true);
  }
  if (!is_plt) count_call(arc);
}

void CallStack::push_root(bool is_called) const {
  (*this)[0].resume = address_of(return_to_engine);
  const Slot arc = arc_from(0, 0, function_at(function_around(thread_.pc).value_or(thread_.pc)));
  push(arc, thread_.registers[x86::rsp] + 8);
  if (is_called) count_call(arc);
}

void CallStack::pop() const {
  const Frame& frame = top();
  const Slot function = arc_info(frame.arc).function;
  thread_.slab().top -= frame_size();
  if (settings.most_contexts != 0) switch_context(thread_, frame.context);
  if (--thread_.at<uint32_t>(function) != 0) return;
  uint64_t* inclusive = thread_.at<ArcCosts>(frame.arc).inclusive;
  const uint64_t* start = frame.start;
  // Until an instruction is counted, the other totals may be missing from the frame.
  if (start[0] != thread_.ticks) {
    for (size_t event = 0; event < settings.event_count(); ++event)
      inclusive[event] += thread_.total(event) - start[event];
  }
  if (const uint64_t flags = function_info(function).flags; flags != 0) {
    after_flagged_function(thread_, flags, frame.arc);
  }
}

void CallStack::pop_to(size_t depth) const {
  while (&top() > &(*this)[depth]) pop();
}

void CallStack::start_counting() const {
  for (size_t index = depth(); index > 0 && (*this)[index].start[0] == thread_.ticks; --index) {
    note_totals((*this)[index]);
  }
}

void CallStack::note_totals(Frame& frame) const {
  uint64_t* start = frame.start;
  for (size_t event = 0; event < settings.event_count(); ++event)
    start[event] = thread_.total(event);
}

void CallStack::forget_resumes() const {
  for (size_t index = depth() + 1; index-- > 0;)
    (*this)[index].resume = address_of(return_to_engine);
}

void CallStack::recover_from_overflow() const {
  constexpr size_t kept_frames = 1024;
  report(call_stack_full);
  pop_to(kept_frames);
}

void CallStack::reopen(const Frame* frames, size_t count) const {
  (*this)[0].resume = address_of(return_to_engine);
  for (size_t index = 0; index < count; ++index) {
    const Frame& frame = *pointer<Frame>(address_of(frames) + index * frame_size());
    push(frame.arc, frame.stack_pointer);
  }
}

}  // namespace tally::engine
