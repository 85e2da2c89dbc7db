#include "engine/calls/transfers.h"

#include <utility>

#include "engine/calls/call_stack.h"
#include "engine/calls/suspended_stacks.h"
#include "engine/code/code_map.h"

namespace tally::engine {
namespace {

uint64_t distance(uint64_t first, uint64_t second) {
  return first > second ? first - second : second - first;
}

uint64_t stack_pointer_of(const Frame& frame) { return frame.stack_pointer & ~Frame::tail_call; }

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

Unwinding find_unwinding(const CallStack& calls, uint64_t stack_pointer) {
  constexpr uint64_t largest_frame = 8 << 20;  // frames further apart are on different stacks
  for (size_t index = calls.depth(); index > 1; --index) {
    const uint64_t inner = calls[index].stack_pointer;
    if ((inner & Frame::tail_call) != 0) continue;
    if (inner == stack_pointer) return {index, true};
    const uint64_t outer = stack_pointer_of(calls[index - 1]);
    if (inner < stack_pointer && stack_pointer < outer && outer - inner < largest_frame) {
      return {index, false};
    }
  }
  return {};
}

// A call into the PLT turns out to be a call of the function that the stub or the dynamic linker
// finally jumps to.
bool resolve_plt_call(Thread& thread) {
  const CallStack calls(thread);
  const CodeRegion* region = find_code(thread.pc);
  if (region == nullptr || region->is_plt(thread.pc)) return false;
  for (size_t index = calls.depth(); index > 0; --index) {
    const Frame frame = calls[index];
    const ArcInfo stub = arc_info(frame.arc);
    const bool is_tail = (frame.stack_pointer & Frame::tail_call) != 0;
    if (function_info(stub.function).is_plt) {
      // On the way to the lazy binder, its two arguments are on the stack.
      if (thread.registers[x86::rsp] + 24 == stack_pointer_of(frame)) return false;
      calls.pop_to(index - 1);
      const Slot arc = arc_from(stub.site, stub.return_address, function_at(thread.pc));
      if (is_tail) {
        calls.push_tail_call(arc);
      } else {
        calls.push(arc, frame.stack_pointer);
        calls.count_call(arc);
      }
      return true;
    }
    if (!is_tail) break;
  }
  return false;
}

}  // namespace

void note_stack_load(Thread& thread, uint64_t previous_stack_pointer) {
  thread.stack_before_load = previous_stack_pointer;
  thread.stack_after_load = thread.registers[x86::rsp];
}

bool is_tail_call(uint64_t site, uint64_t target, bool is_direct) {
  if (is_function_entry(target)) return !is_direct || function_around(site) != target;
  const CodeRegion* from = find_code(site);
  const CodeRegion* to = find_code(target);
  return to != nullptr && to->is_plt(target) && (from == nullptr || !from->is_plt(site));
}

void follow_transfer(Thread& thread, uint64_t site) {
  const CallStack calls(thread);
  const uint64_t stack_pointer = thread.registers[x86::rsp];
  const bool has_moved = has_moved_stack(thread);
  const uint64_t innermost = stack_pointer_of(calls.top());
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
  const bool is_at_entry = is_function_entry(thread.pc);
  if (stays_in_frame || unwinding.is_exact) {
    if (stays_in_frame && site != 0 && resolve_plt_call(thread)) return;
    const CodeRegion* from_region = find_code(site);
    if (!is_at_entry && (from_region == nullptr || !from_region->is_plt(site))) return;
    // A return to a function's entry is a jump in disguise, as in a retpoline.
    const uint64_t from = site != 0 ? site : abandoned.site;
    calls.push_tail_call(arc_from(from, 0, function_at(thread.pc)));
  } else if (!resume_stack(thread, is_at_entry)) {
    if (unwinding.frame != 0 && !(has_moved && is_at_entry))
      return calls.pop_to(unwinding.frame - 1);
    has_moved ? suspend_stack(thread) : calls.pop_to(0);
    calls.push_root(is_at_entry);
  }
}

}  // namespace tally::engine
