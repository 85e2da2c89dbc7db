#include "engine/calls/context_tree.h"

#include <utility>

#include "engine/calls/call_graph.h"
#include "engine/calls/totals.h"

namespace tally::engine {

using namespace recording;

namespace {

// Null if the node is new and the tree already has `limit` nodes.
Slot find_child(Thread& thread, Slot parent, Slot key, uint32_t limit) {
  Slot& first = thread.at<ContextNode>(parent).first_child;
  for (Slot child = first; child != 0; child = thread.at<ContextNode>(child).next_sibling) {
    if (thread.at<ContextNode>(child).key == key) return child;
  }
  uint32_t& count = thread.slab().context_count;
  if (count >= limit) return 0;
  const Slot child =
      areas::contexts.start + count * size_with_events<ContextNode>(settings.event_count());
  thread.at<ContextNode>(child) = {
      .parent = parent, .key = key, .next_sibling = std::exchange(first, child)};
  ++count;
  return child;
}

// An endless chain of tail calls must stay short, so one that comes back to a function goes on in
// that function's node. But every function of the chain stays on the stack, as its arc stays open.
Slot find_context(Thread& thread, Slot parent, Slot key) {
  if (thread.at<ContextNode>(parent).key == ContextNode::folded) return parent;
  const auto function_of = [](Slot each) {
    return arc_info(each & ContextNode::arc_bits).function;
  };
  bool would_drop_function = false;
  for (Slot slot = parent, link = key;
       (link & ContextNode::by_tail_call) != 0 && slot != areas::contexts.start;) {
    const auto& node = thread.at<ContextNode>(slot);
    if (function_of(node.key) == function_of(key)) {
      if (!would_drop_function) return slot;
      key |= ContextNode::repeats;
      break;
    }
    would_drop_function |= (node.key & ContextNode::repeats) == 0;
    link = node.key;
    slot = node.parent;
  }
  const Slot child = find_child(thread, parent, key, settings.most_contexts);
  return child != 0 ? child : find_child(thread, parent, ContextNode::folded, UINT32_MAX);
}

}  // namespace

void switch_context(Thread& thread, Slot node) {
  close_costs(thread, thread.at<ContextNode>(std::exchange(thread.slab().context, node)).self);
  open_costs(thread, thread.at<ContextNode>(node).self);
}

void enter_context(Thread& thread, Slot key) {
  const Slot parent = thread.slab().context;
  auto& cached = thread.at<CachedContext>(parent + CachedContext::offset_for(key));
  if (cached.key != key) cached = {key, find_context(thread, parent, key)};
  switch_context(thread, cached.node);
}

[[gnu::flatten]] void enter_context_helper() {
  Thread& thread = current_thread();
  enter_context(thread, static_cast<Slot>(thread.helper_argument));
}

[[gnu::flatten]] void switch_context_helper() {
  Thread& thread = current_thread();
  switch_context(thread, static_cast<Slot>(thread.helper_argument));
}

}  // namespace tally::engine
