#include "engine/calls/suspended_stacks.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/calls/call_stack.h"
#include "engine/support/containers.h"

namespace tally::engine {
namespace {

// A switch by longjmp resumes a few calls out from where it left.
constexpr size_t indexed_frames = 6;

// Followed by its frames.
struct SuspendedStack {
  SuspendedStack* next_free;
  uint32_t size_log2;
  uint32_t depth;

  Frame& frame(size_t index) {
    return *pointer<Frame>(address_of(this + 1) + index * frame_size());
  }
  size_t first_indexed() const { return depth - std::min<size_t>(depth, indexed_frames); }
};

// Coroutines that are abandoned leave their stacks behind. When this is full all are dropped, and
// one that resumes later starts again from the function that it is in.
StableArray<uint8_t, 128 << 20> storage;
SuspendedStack* free_stacks[32];
HashMap<uint64_t, SuspendedStack*> stacks_by_pointer;

SuspendedStack* allocate_stack(size_t depth) {
  const auto size_log2 =
      static_cast<uint32_t>(std::bit_width(sizeof(SuspendedStack) + depth * frame_size()));
  SuspendedStack* stack = free_stacks[size_log2];
  if (stack != nullptr) {
    free_stacks[size_log2] = stack->next_free;
  } else {
    if (!storage.has_room(size_t{1} << size_log2)) {
      storage.resize_down(0);
      stacks_by_pointer.clear();
      std::ranges::fill(free_stacks, nullptr);
    }
    if (!storage.has_room(size_t{1} << size_log2)) return nullptr;
    stack = reinterpret_cast<SuspendedStack*>(storage.extend(size_t{1} << size_log2));
  }
  *stack = {.size_log2 = size_log2, .depth = static_cast<uint32_t>(depth)};
  return stack;
}

// Its contents last until the next allocation.
void discard_stack(SuspendedStack& stack) {
  for (size_t index = stack.first_indexed(); index < stack.depth; ++index) {
    const uint64_t key = stack.frame(index).stack_pointer;
    if (stacks_by_pointer.find(key) == &stack) stacks_by_pointer.erase(key);
  }
  stack.next_free = std::exchange(free_stacks[stack.size_log2], &stack);
}

}  // namespace

void suspend_stack(Thread& thread) {
  const CallStack calls(thread);
  const size_t depth = calls.depth();
  if (SuspendedStack* stack = depth > 1 ? allocate_stack(depth) : nullptr) {
    std::memcpy(&stack->frame(0), &calls[1], depth * frame_size());
    // No call returns to before the root.
    for (size_t index = std::max<size_t>(stack->first_indexed(), 1); index < depth; ++index) {
      const uint64_t key = stack->frame(index).stack_pointer;
      if (key == 0 || (key & Frame::tail_call) != 0) continue;
      SuspendedStack* earlier = stacks_by_pointer.find(key);
      if (earlier != nullptr && earlier != stack) discard_stack(*earlier);
      stacks_by_pointer[key] = stack;
    }
  }
  calls.pop_to(0);
}

bool resume_stack(Thread& thread, bool is_at_function_entry) {
  const uint64_t stack_pointer = thread.registers[x86::rsp];
  SuspendedStack* stack = stacks_by_pointer.find(stack_pointer);
  if (stack == nullptr) return false;
  size_t left = stack->depth - 1;
  while (stack->frame(left).stack_pointer != stack_pointer) --left;
  if (is_at_function_entry && arc_info(stack->frame(left).arc).return_address != thread.pc)
    return false;

  // Suspending may reuse the storage, so the frames wait in the thread's own.
  const size_t kept = std::min<size_t>(left, thread_area::scratch_size / frame_size());
  auto* frames = &thread.at<Frame>(thread_area::scratch);
  std::memcpy(frames, &stack->frame(left - kept), kept * frame_size());
  discard_stack(*stack);
  suspend_stack(thread);
  CallStack(thread).reopen(frames, kept);
  return true;
}

}  // namespace tally::engine
