#include "engine/calls/context_tree.h"

namespace tally::engine {

using namespace recording;

namespace {

// Null if the node is new and the tree already has `limit` nodes.
Slot find_child(Thread& thread, Slot parent, Slot function, uint32_t limit) {
  const uint32_t bucket_offset = ((parent >> 1) + context_salt(function)) & context_bucket_mask;
  Slot& bucket = thread.at<Slot>(thread_area::context_buckets + int64_t{bucket_offset});
  Slot* link = &bucket;
  while (*link != 0) {
    auto& node = thread.at<ContextNode>(*link);
    if (node.parent == parent && node.function == function) break;
    link = &node.next_in_bucket;
  }
  Slot child = *link;
  if (child != 0) {
    *link = thread.at<ContextNode>(child).next_in_bucket;
  } else {
    uint32_t& count = thread.slab().context_count;
    if (count >= limit) return 0;
    child = areas::contexts.start + count * size_with_events<ContextNode>(settings.event_count());
    thread.at<ContextNode>(child) = {.parent = parent, .function = function};
    ++count;
  }
  thread.at<ContextNode>(child).next_in_bucket = bucket;
  bucket = child;
  return child;
}

// A chain of tail calls that comes back to a function goes on in that function's node.
Slot find_in_tail_chain(Thread& thread, Slot function) {
  for (Slot slot = thread.slab().context;;) {
    const auto& node = thread.at<ContextNode>(slot);
    if ((node.function & ~ContextNode::by_tail_call) == function) return slot;
    if ((node.function & ContextNode::by_tail_call) == 0) return 0;
    slot = node.parent;
  }
}

}  // namespace

void switch_context(Thread& thread, Slot node) {
  uint64_t* left = thread.at<ContextNode>(thread.slab().context).self;
  uint64_t* entered = thread.at<ContextNode>(node).self;
  for (size_t event = 0; event < settings.event_count(); ++event) {
    left[event] += thread.total(event);
    entered[event] -= thread.total(event);
  }
  thread.slab().context = node;
}

void enter_context(Thread& thread, Slot function, bool by_tail_call) {
  const Slot parent = thread.slab().context;
  if (thread.at<ContextNode>(parent).function == ContextNode::folded) return;
  Slot child = by_tail_call ? find_in_tail_chain(thread, function) : 0;
  const Slot key = by_tail_call ? function + ContextNode::by_tail_call : function;
  if (child == 0) child = find_child(thread, parent, key, settings.most_contexts);
  if (child == 0) child = find_child(thread, parent, ContextNode::folded, UINT32_MAX);
  switch_context(thread, child);
}

[[gnu::flatten]] void enter_context_helper() {
  Thread& thread = current_thread();
  const auto key = static_cast<Slot>(thread.helper_argument);
  enter_context(thread, key & ~ContextNode::by_tail_call, (key & ContextNode::by_tail_call) != 0);
}

[[gnu::flatten]] void switch_context_helper() {
  Thread& thread = current_thread();
  switch_context(thread, static_cast<Slot>(thread.helper_argument));
}

}  // namespace tally::engine
