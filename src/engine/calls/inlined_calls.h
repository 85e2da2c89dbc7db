#pragma once

// Calls whose callees run within the caller's trace. Such a call has no frame and takes no running
// total: tally charges it with what its blocks count. If control leaves for code that does not know
// of it, it gets its frame late. Creating one needs the EngineLock; reading one does not.

#include "engine/calls/call_graph.h"
#include "engine/thread.h"

namespace tally::engine {

struct InlinedCall {
  InlinedId caller = 0;
  Slot arc = 0;
  uint64_t site = 0;
  uint64_t return_address = 0;  // 0 for a tail call
  bool is_outermost = true;     // its function has no frame
  // These follow from the rest.
  uint8_t depth = 0;  // the number of its inlined callers
  bool is_stub = false;

  bool is_tail_call() const { return return_address == 0; }
};

// The same for equal calls. The caller's depth must leave room for it.
InlinedId inlined_call(InlinedCall call);
const InlinedCall& inlined_info(InlinedId call);

// The depth of a call that is made within this one.
inline uint8_t depth_within(InlinedId call) { return call != 0 ? inlined_info(call).depth + 1 : 0; }
// The call that a return ends, which is the innermost that is no tail call; or 0.
InlinedId call_returned_from(InlinedId call);
// How many instructions have been translated within the outermost of these calls.
uint32_t& inlined_size(InlinedId call);

void keep_inlined_calls(Archive& archive);

}  // namespace tally::engine
