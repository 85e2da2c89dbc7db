#pragma once

// Where the status flags are dead, and so are free for the engine's use. Needs the EngineLock.

#include "engine/thread.h"
#include "x86/instruction.h"

namespace tally::engine {

// A handler can look at the flags wherever an access may fault, dead or not. Most handlers only
// report a crash, so until one has run, dead flags are kept for them only within the blocks of the
// first tier. Each of these may empty the cache.
void note_fault_handler();
void note_handled_fault();  // takes the EngineLock
bool keeps_flags_for_faults(bool is_first_tier);
// Translations that keep the flags suit any run, so a later one starts out as careful.
void keep_fault_notes(Archive& archive);

uint16_t live_flags_before(const x86::Instruction& instruction, uint16_t live_after,
                           bool keeps_for_faults);

// The calls that a return may be followed to.
struct OpenCalls {
  InlinedId inlined = 0;
  uint64_t return_address = 0;  // of one more, or 0
};

// Which of `flags` may be read, from here on, before they are overwritten. It looks only at the
// code of settled regions.
uint16_t live_flags_at(uint64_t address, OpenCalls calls = {}, uint16_t flags = x86::status_flags,
                       bool keeps_for_faults = keeps_flags_for_faults(false));

}  // namespace tally::engine
