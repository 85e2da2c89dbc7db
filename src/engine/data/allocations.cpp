#include "engine/data/allocations.h"

#include <cstring>

#include "engine/calls/call_stack.h"
#include "engine/data/objects.h"
#include "engine/data/sharing.h"
#include "engine/support/containers.h"
#include "engine/switch.h"

namespace tally::engine {

using namespace recording;
using heap::Hook;
using heap::HookKind;

namespace {

// By a hash of the calls. It needs the owners' lock.
HashMap<uint64_t, data::BlockObjects> block_objects;

// The calls that tell one kind of block from another: the allocator's, those that only pass the
// request on, and the first of the user's own.
struct AllocatingCalls {
  AllocatingCalls(Thread& thread, const Frame* frame) {
    constexpr ptrdiff_t most_searched = 64;
    const Frame* const end = frame + std::min(most_searched, &CallStack(thread)[0] - frame);
    for (; frame != end; ++frame) {
      const ArcInfo& call = arc_info(frame->arc);
      if (call.site == 0 || (call.caller == CodeRole::system && count != 0)) continue;
      const bool is_own = call.caller == CodeRole::own;
      if (count + 1 == std::size(arcs) && !is_own) continue;
      arcs[count++] = frame->arc;
      hash = (hash_of(hash + frame->arc) >> 1 | 1) ^ (hash >> 32 << 1);
      if (is_own) break;
    }
  }

  Slot arcs[data::most_allocating_calls];
  size_t count = 0;
  uint64_t hash = 1;
};

[[gnu::noinline]] data::BlockObjects name_blocks(Thread& thread, const AllocatingCalls& calls,
                                                 uint64_t size) {
  Mailbox& mailbox = thread.slab().mailbox;
  std::memcpy(mailbox.text, calls.arcs, calls.count * sizeof(Slot));
  mailbox.numbers[0] = calls.count;
  mailbox.numbers[1] = size;
  data::BlockObjects objects{};
  if (session().is_listening() && ask(mailbox, Request::name_blocks))
    std::memcpy(&objects, mailbox.numbers, sizeof objects);
  objects.is_known = true;
  const Holding holding(owners_lock);
  return block_objects[calls.hash] = objects;
}

bool is_open(const OpenAllocation& call, const Frame* innermost) {
  return call.frame != nullptr && call.frame >= innermost && call.frame->arc == call.arc;
}

// Returns its size.
uint64_t release_block(Thread& thread, uint64_t start) {
  uint64_t end = 0;
  {
    const Holding holding(owners_lock);
    end = take_block(start);
  }
  if (end != start) forget_owners(thread, start, end);
  return end - start;
}

void add_block(Thread& thread, uint64_t start, uint64_t size, uint32_t object) {
  {
    const Holding holding(owners_lock);
    give_block(start, size, object);
  }
  forget_owners(thread, start, start + std::max<uint64_t>(size, 1));
}

void open_allocation(Thread& thread, const Frame* frame, const uint64_t* arguments) {
  OpenAllocation& call = thread.data.allocation;
  if (is_open(call, frame + 1)) return;
  const Hook hook = *callee_info(frame->arc).hook;
  const auto argument = [&](uint32_t number, uint64_t otherwise) {
    return number != Hook::no_argument ? arguments[number] : otherwise;
  };
  call.frame = frame;
  call.arc = frame->arc;
  call.kind = static_cast<HookKind>(hook.kind);
  call.size = argument(hook.size, 0) * argument(hook.count, 1);
  call.pointer = argument(hook.pointer, 0);
  call.old_size = 0;
  if (call.pointer == 0 || call.kind == HookKind::allocate_into) return;
  // At once, since another thread may get the same addresses before this call returns.
  if (call.kind == HookKind::reallocate) call.old_object = object_of_key(key_of(call.pointer));
  call.old_size = release_block(thread, call.pointer);
}

void close_allocation(Thread& thread, const Frame* frame, uint64_t result) {
  OpenAllocation& call = thread.data.allocation;
  if (call.frame != frame || call.arc != frame->arc) return;
  call.frame = nullptr;
  if (call.kind == HookKind::release) return;
  if (call.kind == HookKind::allocate_into &&
      (static_cast<int>(result) != 0 || !read_program(result, call.pointer)))
    return;
  if (result != 0) {
    add_block(thread, result, call.size, object_of_block(thread, frame, call.size));
  } else if (call.size != 0 && call.old_size != 0) {
    add_block(thread, call.pointer, call.old_size, call.old_object);
  }
}

// Translated code has not yet pushed, or has popped, the frame's first word.
const Frame* frame_of_helper(const Thread& thread) {
  return pointer<Frame>(thread.spilled_rsp - sizeof Frame::resume);
}

}  // namespace

void enter_allocator(Thread& thread) {
  uint64_t arguments[std::size(allocator_arguments)];
  for (size_t number = 0; number < std::size(arguments); ++number)
    arguments[number] = thread.registers[allocator_arguments[number]];
  open_allocation(thread, thread.top, arguments);
}

void leave_allocator(Thread& thread) {
  close_allocation(thread, thread.top, thread.registers[x86::rax]);
}

void enter_allocator_helper() {
  Thread& thread = current_thread();
  open_allocation(thread, frame_of_helper(thread), thread.deferred_addresses);
}

void leave_allocator_helper() {
  Thread& thread = current_thread();
  close_allocation(thread, frame_of_helper(thread), thread.deferred_addresses[0]);
}

bool is_in_allocator(const Thread& thread) { return is_open(thread.data.allocation, thread.top); }

uint32_t object_of_block(Thread& thread, const Frame* innermost, uint64_t size) {
  const AllocatingCalls calls(thread, innermost);
  data::BlockObjects objects;
  {
    const Holding holding(owners_lock);
    objects = block_objects.find(calls.hash);
  }
  if (!objects.is_known) objects = name_blocks(thread, calls, size);
  const bool fits = objects.element_size == 0 || size == objects.element_size ||
                    (!objects.is_single && size % objects.element_size == 0);
  const uint32_t object = (fits ? objects.fitting : objects.others) % data::most_objects;
  uint64_t& largest = catalogue().objects[object].largest_block;
  if (size > largest) largest = size;
  return object;
}

}  // namespace tally::engine
