#include "engine/calls/call_stack.h"

#include <algorithm>
#include <utility>

#include "engine/calls/collection.h"
#include "engine/calls/context_tree.h"
#include "engine/calls/inlined_calls.h"
#include "engine/calls/totals.h"
#include "engine/data/allocations.h"

namespace tally::engine {

using namespace recording;

static_assert(thread_area::shadow_stack_size % sizeof(Frame) == 0);

const uint8_t* return_to_engine;

size_t CallStack::start_of_chain(size_t index) const {
  while (index > 1 && (*this)[index].is_tail_call()) --index;
  return index;
}

void CallStack::open_arc(Slot arc) const {
  if (activations(arc_info(arc).function)-- == 0)
    open_costs(thread_, thread_.at<ArcCosts>(arc).inclusive);
}

void CallStack::open_context(Frame& frame) const {
  if (!keeps_contexts()) return;
  frame.context = thread_.slab().context;
  if (frame.arc != no_arc) enter_context(thread_, context_key(frame.arc, frame.is_tail_call()));
}

void CallStack::add_frame(const Frame& frame) const {
  if (!thread_.is_counting) settle();
  if (thread_.top == &thread_.at<Frame>(thread_area::shadow_stack_limit())) recover_from_overflow();
  *--thread_.top = frame;
  open_arc(frame.arc);
  if (!thread_.is_counting) thread_.settled_frames = depth();
}

void CallStack::push(Slot arc, uint64_t stack_pointer) const {
  const Slot function = arc_info(arc).function;
  if (const uint8_t flags = function_info(function).flags; flags != 0 && !is_active(function))
    before_flagged_function(thread_, flags, arc);
  add_frame({return_to_engine, stack_pointer, arc});
  open_context(*thread_.top);
}

void CallStack::push_tail_call(Slot arc) const {
  if (!is_active(arc_info(arc).function) || callee_info(arc).is_plt) return push(arc, 0);
  if (!keeps_contexts()) return;
  if (!thread_.is_counting) settle();
  enter_context(thread_, context_key(arc, true));
}

void CallStack::push_inlined(InlinedId innermost) const {
  if (innermost == 0) return;
  const InlinedCall& call = inlined_info(innermost);
  push_inlined(call.caller);
  uint64_t stack_pointer = thread_.inlined_stack_pointers[call.depth];
  if (call.is_stub) stack_pointer = thread_.registers[x86::rsp];
  if (!thread_.is_counting)
    return call.is_tail_call() ? push_tail_call(call.arc) : push(call.arc, stack_pointer);
  // Counting code has entered the contexts already.
  const Slot context = thread_.inlined_contexts[call.depth];
  if (!call.is_tail_call()) return add_frame({return_to_engine, stack_pointer, call.arc, context});
  if (call.is_outermost) add_frame({return_to_engine, 0, call.arc, call.is_stub ? context : 0});
}

void CallStack::push_root(bool is_called) const {
  restart_with({});
  const Slot arc = arc_from(0, 0, function_at(thread_.pc));
  push(arc, thread_.registers[x86::rsp]);
  if (is_called) count_call(arc);
}

size_t CallStack::copy_to(std::span<Frame> copy) const {
  if (!thread_.is_counting) settle();
  size_t count = 0;
  const auto add = [&](const Frame& frame) {
    if (count < copy.size()) copy[count] = frame;
    ++count;
  };
  // Returns whether the context tells of the tail calls that led to it.
  const auto add_tail_calls = [&](Slot context) {
    if (!keeps_contexts() || thread_.at<ContextNode>(context).key == ContextNode::folded)
      return false;
    for (const auto* node = &thread_.at<ContextNode>(context);
         (node->key & ContextNode::by_tail_call) != 0;
         node = &thread_.at<ContextNode>(node->parent)) {
      add({.arc = node->key & ContextNode::arc_bits});
    }
    return true;
  };
  bool has_tail_calls = add_tail_calls(thread_.slab().context);
  for (const Frame& frame : frames()) {
    if (!frame.is_tail_call() || !has_tail_calls) add(frame);
    // The frame that marks a signal has the same context as the handler's.
    if (!frame.is_tail_call() && frame.arc != no_arc)
      has_tail_calls = add_tail_calls(frame.context);
  }
  return count;
}

std::span<Frame> CallStack::copy_aside() const {
  const size_t count = copy_to(scratch());
  if (count > scratch().size()) report(call_stack_full);
  return scratch().first(std::min(count, scratch().size()));
}

void CallStack::restart_with(std::span<const Frame> frames) const {
  thread_.top = sentinel();
  thread_.top->resume = return_to_engine;
  thread_.settled_frames = 0;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
    frame->is_tail_call() ? push_tail_call(frame->arc) : push(frame->arc, frame->stack_pointer);
}

void CallStack::count_call(Slot arc) const {
  const bool is_counted = thread_.is_counting || should_count(thread_);
  if (is_counted && !callee_info(arc).is_plt) ++thread_.at<ArcCosts>(arc).calls;
  if (callee_info(arc).hook != nullptr && thread_.top->arc == arc) enter_allocator(thread_);
}

void CallStack::count_entry(Slot arc) const {
  if (thread_.is_counting && !callee_info(arc).is_plt)
    thread_.at<ArcCosts>(arc).calls |= ArcCosts::was_taken;
}

bool CallStack::has_just_returned() const {
  return thread_.registers[x86::rsp] == stack_after_return(depth()) &&
         thread_.pc == arc_info((*this)[start_of_chain(depth())].arc).return_address;
}

void CallStack::pop() const {
  if (thread_.top == thread_.data.allocation.frame && has_just_returned()) leave_allocator(thread_);
  const bool is_open = thread_.is_counting || depth() <= thread_.settled_frames;
  const Frame frame = *thread_.top++;
  thread_.settled_frames = std::min(thread_.settled_frames, depth());
  const bool is_outermost = ++activations(arc_info(frame.arc).function) == 0;
  if (!is_open) return;
  if (keeps_contexts() && frame.context != 0) switch_context(thread_, frame.context);
  if (!is_outermost) return;
  close_costs(thread_, thread_.at<ArcCosts>(frame.arc).inclusive);
  if (const uint8_t flags = callee_info(frame.arc).flags; flags != 0)
    after_flagged_function(thread_, flags, frame.arc);
}

void CallStack::pop_to(size_t depth) const {
  while (thread_.top < &(*this)[depth]) pop();
}

void CallStack::settle() const {
  const size_t first = std::exchange(thread_.settled_frames, depth()) + 1;
  forget_resumes(first);
  if (thread_.is_counting) return;
  for (size_t index = first; index <= depth(); ++index)
    ++activations(arc_info((*this)[index].arc).function);
  for (size_t index = first; index <= depth(); ++index) {
    open_arc((*this)[index].arc);
    open_context((*this)[index]);
  }
}

void CallStack::forget_resumes(size_t first) const {
  for (size_t index = first; index <= depth(); ++index) (*this)[index].resume = return_to_engine;
}

void CallStack::recover_from_overflow() const {
  constexpr size_t kept_frames = 1024;
  report(call_stack_full);
  pop_to(kept_frames);
}

}  // namespace tally::engine
