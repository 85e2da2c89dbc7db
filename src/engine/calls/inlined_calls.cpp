#include "engine/calls/inlined_calls.h"

#include "engine/support/containers.h"

namespace tally::engine {
namespace {

struct InlinedEntry {
  InlinedCall call;
  uint32_t size = 0;
};

StableArray<InlinedEntry, 1 << 23> inlined_entries;
HashMap<KeyPair, InlinedId> inlined_ids;

}  // namespace

InlinedId inlined_call(InlinedCall call) {
  InlinedId& id = inlined_ids[{uint64_t{call.caller} << 32 | call.arc,
                               call.site << 1 | uint64_t{call.is_outermost}}];
  if (id != 0) return id;
  call.depth = depth_within(call.caller);
  call.is_stub = callee_info(call.arc).is_plt;
  inlined_entries.add({call});
  auto& record = begin_record<recording::InlinedRecord>();
  record.caller = call.caller;
  record.arc = call.arc;
  record.is_outermost = call.is_outermost;
  commit_record();
  return id = inlined_entries.size();
}

const InlinedCall& inlined_info(InlinedId call) { return inlined_entries[call - 1].call; }

InlinedId call_returned_from(InlinedId call) {
  while (call != 0 && inlined_info(call).is_tail_call()) call = inlined_info(call).caller;
  return call;
}

uint32_t& inlined_size(InlinedId call) {
  while (inlined_info(call).caller != 0) call = inlined_info(call).caller;
  return inlined_entries[call - 1].size;
}

void keep_inlined_calls(Archive& archive) { archive.keep(inlined_entries, inlined_ids); }

}  // namespace tally::engine
