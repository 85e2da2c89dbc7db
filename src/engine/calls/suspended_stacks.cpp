#include "engine/calls/suspended_stacks.h"

#include <algorithm>
#include <bit>

#include "engine/calls/call_stack.h"
#include "engine/support/containers.h"
#include "engine/switch.h"

namespace tally::engine {
namespace {

// A coroutine is resumed a few calls out from where it left: longjmp's frames, or those of a
// scheduler that ran on another stack, never return.
constexpr size_t resumable_frames = 16;

// The frames at which a stack can be resumed. No call returns to before the root.
std::span<Frame> resumable(std::span<Frame> frames, size_t reach = resumable_frames) {
  return frames.first(std::min(reach, std::max<size_t>(frames.size(), 1) - 1));
}

// Followed by its frames, the innermost first.
struct SuspendedStack {
  SuspendedStack* older;  // or the next free one
  SuspendedStack* newer;
  uint32_t depth;
  uint16_t size_log2;
  uint16_t key_count;  // in `stacks_by_pointer`

  std::span<Frame> frames() { return {reinterpret_cast<Frame*>(this + 1), depth}; }
};

// Coroutines that are abandoned leave their stacks behind. When this is full all are dropped, and
// one that resumes later starts again from the function that it is in.
StableArray<uint8_t, 128 << 20> storage;
SuspendedStack* free_stacks[32];
SuspendedStack* newest_stack;
HashMap<uint64_t, SuspendedStack*> stacks_by_pointer;
// Stacks whose places others have taken. Their coroutines have ended or, in Go, been moved.
SuspendedStack* displaced_stacks[256];
size_t displaced_count;

SuspendedStack* allocate_stack(size_t depth) {
  const auto size_log2 =
      static_cast<uint16_t>(std::bit_width(sizeof(SuspendedStack) + depth * sizeof(Frame)));
  SuspendedStack* stack = free_stacks[size_log2];
  if (stack != nullptr) {
    free_stacks[size_log2] = stack->older;
  } else {
    if (!storage.has_room(size_t{1} << size_log2)) {
      storage.resize_down(0);
      stacks_by_pointer.clear();
      std::ranges::fill(free_stacks, nullptr);
      std::ranges::fill(displaced_stacks, nullptr);
      newest_stack = nullptr;
    }
    if (!storage.has_room(size_t{1} << size_log2)) return nullptr;
    stack = reinterpret_cast<SuspendedStack*>(storage.extend(size_t{1} << size_log2));
  }
  *stack = {.older = newest_stack, .depth = static_cast<uint32_t>(depth), .size_log2 = size_log2};
  if (newest_stack != nullptr) newest_stack->newer = stack;
  return newest_stack = stack;
}

void discard_stack(SuspendedStack& stack) {
  for (const Frame& frame : resumable(stack.frames())) {
    if (!frame.is_tail_call() && stacks_by_pointer.find(frame.stack_pointer) == &stack)
      stacks_by_pointer.erase(frame.stack_pointer);
  }
  (stack.newer != nullptr ? stack.newer->older : newest_stack) = stack.older;
  if (stack.older != nullptr) stack.older->newer = stack.newer;
  stack.older = std::exchange(free_stacks[stack.size_log2], &stack);
}

void displace_stack(SuspendedStack& stack) {
  SuspendedStack*& place = displaced_stacks[displaced_count++ % std::size(displaced_stacks)];
  if (SuspendedStack* oldest = std::exchange(place, &stack)) discard_stack(*oldest);
}

void keep_frames(const CallStack& calls) {
  SuspendedStack* stack = calls.depth() > 1 ? allocate_stack(calls.copy_to({})) : nullptr;
  if (stack == nullptr) return;
  calls.copy_to(stack->frames());
  for (const Frame& frame : resumable(stack->frames())) {
    if (frame.is_tail_call()) continue;
    // Coroutines share the frames of their scheduler, so one common place does not end another.
    SuspendedStack* earlier = std::exchange(stacks_by_pointer[frame.stack_pointer], stack);
    ++stack->key_count;
    if (earlier != nullptr && --earlier->key_count == 0) displace_stack(*earlier);
  }
  if (stack->key_count == 0) discard_stack(*stack);
}

// How many of the frames, from the innermost on, have their return addresses at this distance from
// where they were. Those without one go along.
size_t count_found(std::span<const Frame> frames, uint64_t distance) {
  const auto is_missing = [&](const Frame& frame) {
    const uint64_t expected = frame.is_tail_call() ? 0 : arc_info(frame.arc).return_address;
    uint64_t found = 0;
    return expected != 0 &&
           !(read_program(found, frame.stack_pointer + distance) && found == expected);
  };
  return std::ranges::find_if(frames, is_missing) - frames.begin();
}

void shift(std::span<Frame> frames, uint64_t distance) {
  for (Frame& frame : frames) frame.stack_pointer += frame.is_tail_call() ? 0 : distance;
}

// The callers of a call that returns to the thread's pc, and how far the stack has moved.
struct Return {
  std::span<Frame> callers;
  uint64_t distance = 0;

  bool is_proven() const {
    return !callers.empty() && count_found(callers, distance) == callers.size();
  }
};

Return find_return(const Thread& thread, std::span<Frame> frames, size_t reach = resumable_frames) {
  for (const Frame& frame : resumable(frames, reach)) {
    if (!frame.is_tail_call() && arc_info(frame.arc).return_address == thread.pc) {
      return {frames.subspan(&frame - frames.data() + 1),
              thread.registers[x86::rsp] - 8 - frame.stack_pointer};
    }
  }
  return {};
}

// Suspending may reuse the storage, so the frames wait in the thread's own.
std::span<Frame> copy_aside(Thread& thread, std::span<const Frame> frames) {
  const std::span<Frame> scratch = CallStack(thread).scratch();
  const std::span<Frame> copy = scratch.first(std::min(frames.size(), scratch.size()));
  std::ranges::copy(frames.first(copy.size()), copy.begin());
  return copy;
}

void switch_to(Thread& thread, std::span<Frame> frames, uint64_t distance = 0) {
  shift(frames, distance);
  suspend_stack(thread);
  CallStack(thread).restart_with(frames);
}

// With `in_part`, the outer frames may be on another stack, which has stayed. That is a last
// resort, since another coroutine that waits in the same function looks just so.
bool follow_own_move(Thread& thread, bool in_part) {
  const CallStack calls(thread);
  const auto [callers, distance] = find_return(thread, calls.frames());
  if (callers.empty()) return false;
  const size_t moved = count_found(callers, distance);
  const auto is_call = [](const Frame& frame) { return !frame.is_tail_call(); };
  const bool is_proven =
      moved == callers.size() || (in_part && std::ranges::any_of(callers.first(moved), is_call));
  if (!is_proven) return false;
  // It may be another coroutine with the same calls, and then this one is still to be resumed.
  keep_frames(calls);
  shift(callers.first(moved), distance);
  calls.pop_to(callers.size());
  return true;
}

// `is_longjmp` lets it go on at another pc than the call's own.
bool resume_in_place(Thread& thread, bool is_longjmp) {
  const uint64_t place = thread.registers[x86::rsp] - 8;
  SuspendedStack* stack = place != 0 ? stacks_by_pointer.find(place) : nullptr;
  if (stack == nullptr) return false;
  const auto left = std::ranges::find(stack->frames(), place, &Frame::stack_pointer);
  if (!is_longjmp && arc_info(left->arc).return_address != thread.pc) return false;
  // The memory may since have become another coroutine's. Outer frames may be on another stack.
  const std::span<Frame> callers(left + 1, stack->frames().end());
  const auto nearest = callers.first(std::min<size_t>(callers.size(), 4));
  if (count_found(nearest, 0) != nearest.size()) return false;

  const std::span<Frame> frames = copy_aside(thread, callers);
  discard_stack(*stack);
  switch_to(thread, frames);
  return true;
}

// Any stack with the same calls will do. It may be another coroutine's, and so is kept.
bool resume_moved(Thread& thread) {
  constexpr size_t most_tries = 4096;
  size_t tries = 0;
  for (auto* stack = newest_stack; stack != nullptr && ++tries < most_tries; stack = stack->older) {
    if (const Return found = find_return(thread, stack->frames()); found.is_proven()) {
      switch_to(thread, copy_aside(thread, found.callers), found.distance);
      return true;
    }
  }
  return false;
}

// Whether each of the frames that has no return address to prove it is of the function that made
// the next call.
bool hang_together(std::span<const Frame> callers, uint64_t pc) {
  return std::ranges::all_of(callers, [&](const Frame& frame) {
    const ArcInfo& call = arc_info(frame.arc);
    const uint64_t inside = std::exchange(pc, call.site);
    return call.return_address != 0 || call.function == function_at(inside);
  });
}

// A coroutine that has called its scheduler stays on that thread's stack until there is another to
// run. That thread goes on meanwhile, so its frames are read without knowing which are open.
bool resume_from_other_thread(Thread& thread) {
  constexpr size_t deepest = 1024;
  for (Thread* other = first_thread(); other != nullptr; other = other->next) {
    if (other == &thread) continue;
    const CallStack calls(*other);
    size_t depth = 0;
    while (depth < deepest && calls[depth + 1].arc != 0) ++depth;
    const std::span<Frame> frames = copy_aside(thread, {&calls[depth], depth});
    const Return found = find_return(thread, frames, deepest);
    if (found.is_proven() && hang_together(found.callers, thread.pc)) {
      switch_to(thread, found.callers, found.distance);
      return true;
    }
  }
  return false;
}

}  // namespace

void suspend_stack(Thread& thread) {
  const CallStack calls(thread);
  keep_frames(calls);
  calls.pop_to(0);
}

bool resume_stack(Thread& thread, bool is_at_function_entry) {
  if (resume_in_place(thread, false)) return true;
  return !is_at_function_entry &&
         (follow_own_move(thread, false) || resume_from_other_thread(thread) ||
          resume_moved(thread) || follow_own_move(thread, true) || resume_in_place(thread, true));
}

}  // namespace tally::engine
