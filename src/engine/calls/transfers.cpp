#include "engine/calls/transfers.h"

#include <utility>

#include "engine/calls/call_stack.h"
#include "engine/calls/suspended_stacks.h"
#include "engine/code/code_map.h"
#include "engine/switch.h"

namespace tally::engine {
namespace {

uint64_t distance(uint64_t first, uint64_t second) {
  return first > second ? first - second : second - first;
}

bool is_in_plt(uint64_t address) {
  const CodeRegion* region = find_code(address);
  return region != nullptr && region->is_plt(address);
}

// Whether the stack pointer was just loaded with a value far from its old one.
bool has_moved_stack(Thread& thread) {
  constexpr uint64_t nearby = 512;
  const uint64_t loaded = std::exchange(thread.stack_after_load, 0);
  return distance(loaded, thread.registers[x86::rsp]) <= nearby &&
         distance(loaded, thread.stack_before_load) > nearby;
}

// The outermost of the frames that a stack pointer leaves behind.
struct Unwinding {
  size_t frame = 0;       // 0 if the pointer is not in this stack
  bool is_exact = false;  // that frame's call returns with this very pointer
};

// A frame's pointer beats a gap between two frames, which may be on different stacks.
Unwinding find_unwinding(const CallStack& calls, uint64_t stack_pointer) {
  constexpr uint64_t largest_frame = 8 << 20;
  constexpr size_t frames_beyond_gap = 16;
  size_t gap = 0;
  for (size_t index = calls.depth(); index > 1 && index + frames_beyond_gap > gap; --index) {
    if (calls[index].is_tail_call()) continue;
    const uint64_t inner = calls.stack_after_return(index);
    if (inner == stack_pointer) return {index, true};
    const uint64_t outer = calls.stack_after_return(index - 1);
    if (gap == 0 && inner < stack_pointer && stack_pointer < outer && outer - inner < largest_frame)
      gap = index;
  }
  return {gap, false};
}

// A call into the PLT turns out to be a call of the function that the stub or the dynamic linker
// finally jumps to.
bool resolve_plt_call(Thread& thread) {
  const CallStack calls(thread);
  // On the way to the lazy binder, its two arguments are on the stack.
  if (thread.registers[x86::rsp] + 8 != calls.stack_after_return(calls.depth())) return false;
  size_t index = calls.start_of_chain(calls.depth());
  while (index <= calls.depth() && !callee_info(calls[index].arc).is_plt) ++index;
  if (index > calls.depth()) return false;
  const Frame frame = calls[index];
  const ArcInfo stub = arc_info(frame.arc);
  calls.pop_to(index - 1);
  const Slot arc = arc_from(stub.site, stub.return_address, function_at(thread.pc));
  frame.is_tail_call() ? calls.push_tail_call(arc) : calls.push(arc, frame.stack_pointer);
  calls.count_call(arc);
  return true;
}

// From `site`, which is in the innermost function.
void cross_to_pc(Thread& thread, uint64_t site) {
  const CallStack calls(thread);
  if (site == 0) site = callee_info(calls[calls.depth()].arc).entry;
  const Crossing crossing = crossing_of(site, thread.pc, false);
  if (crossing == Crossing::none) return;
  const Slot arc = arc_from(site, 0, function_at(thread.pc));
  calls.push_tail_call(arc);
  crossing == Crossing::tail_call ? calls.count_call(arc) : calls.count_entry(arc);
}

}  // namespace

void note_stack_load(Thread& thread, uint64_t previous_stack_pointer) {
  thread.stack_before_load = previous_stack_pointer;
  thread.stack_after_load = thread.registers[x86::rsp];
}

Crossing crossing_of(uint64_t site, uint64_t target, bool is_direct) {
  const FunctionBounds to = function_bounds(target);
  const bool stays = to.contains(site) || function_bounds(site).entry == to.entry;
  if (to.is_called && to.start == target && !(stays && is_direct)) return Crossing::tail_call;
  if (is_in_plt(target) && !is_in_plt(site)) return Crossing::tail_call;
  return stays ? Crossing::none : Crossing::entry;
}

bool is_expected_return(Thread& thread, uint64_t stack_pointer) {
  const CallStack calls(thread);
  if (calls.depth() == 0) return false;
  const Frame& frame = calls[calls.start_of_chain(calls.depth())];
  uint64_t target = 0;
  return frame.stack_pointer == stack_pointer && read_program(target, stack_pointer) &&
         target == arc_info(frame.arc).return_address;
}

bool follow_injected_call(Thread& thread) {
  const CallStack calls(thread);
  const size_t mark = calls.start_of_chain(calls.depth());
  const uint64_t stack_pointer = thread.registers[x86::rsp];
  uint64_t site = 0;
  if (calls[mark].arc != no_arc || calls[mark].stack_pointer != stack_pointer ||
      !read_program(site, stack_pointer))
    return false;
  const EngineLock lock;
  const Slot caller = function_at(site);
  if (caller == no_function || !calls.is_active(caller)) return false;
  calls.pop_to(mark - 1);
  const Slot arc = arc_from(site, site, function_at(thread.pc));
  calls.push(arc, stack_pointer);
  calls.count_call(arc);
  return true;
}

void follow_transfer(Thread& thread, uint64_t site) {
  const CallStack calls(thread);
  const uint64_t stack_pointer = thread.registers[x86::rsp];
  const bool has_moved = has_moved_stack(thread);
  const uint64_t innermost = calls.stack_after_return(calls.depth());
  const bool stays_in_frame =
      has_moved ? stack_pointer + 8 == innermost : stack_pointer < innermost;
  const Unwinding unwinding = stays_in_frame ? Unwinding{} : find_unwinding(calls, stack_pointer);
  const ArcInfo abandoned = arc_info(unwinding.frame != 0 ? calls[unwinding.frame].arc : no_arc);
  if (unwinding.is_exact) {
    calls.pop_to(unwinding.frame - 1);
    const bool ends_signal = abandoned.function == no_function;
    if (abandoned.return_address == thread.pc || ends_signal) return;
  }

  const EngineLock lock;
  // A return to a function's entry is a jump in disguise, as in a retpoline.
  if (unwinding.is_exact) return cross_to_pc(thread, abandoned.site);
  if (stays_in_frame) {
    if (is_in_plt(thread.pc) || !resolve_plt_call(thread)) cross_to_pc(thread, site);
    return;
  }
  const bool is_at_entry = is_function_entry(thread.pc);
  if (resume_stack(thread, is_at_entry)) return;
  if (unwinding.frame != 0 && !(has_moved && is_at_entry)) {
    calls.pop_to(unwinding.frame - 1);
    return cross_to_pc(thread, abandoned.site);
  }
  has_moved ? suspend_stack(thread) : calls.pop_to(0);
  calls.push_root(is_at_entry);
}

}  // namespace tally::engine
