// The entry points of `tally cc -ql`.

#include "processor/x86_64/entries.inc"

thread_slot __tally_lines

// Called on entry to a counted function by a thread that has no counters yet. Returns the distance
// to them in %r11.
function __tally_lines_attach
  call_keeping_registers __tally_lines_new_thread
  ret
end_function __tally_lines_attach
