// The entry points of `tally cc -ql`.

#include "processor/aarch64/entries.inc"

thread_slot __tally_lines

.macro each_pair operation
  \operation x0, x1, [sp, #16]
  \operation x2, x3, [sp, #32]
  \operation x4, x5, [sp, #48]
  \operation x6, x7, [sp, #64]
  \operation x8, x9, [sp, #80]
  \operation x10, x11, [sp, #96]
  \operation x12, x13, [sp, #112]
  \operation x14, x18, [sp, #128]
.endm

// Called on entry to a counted function by a thread that has no counters yet. Returns the distance
// to them in x15. It keeps all else that a function can be given, since the runtime is compiled
// without vector registers.
function __tally_lines_attach
  open_frame 144
  each_pair stp
  bl __tally_lines_new_thread
  mov x15, x0
  each_pair ldp
  close_frame 144
  ret
end_function __tally_lines_attach
