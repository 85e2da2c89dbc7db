#pragma once

#include "freestanding/system.h"
#include "recording/meter/layout.h"

namespace tally::meter {

using namespace freestanding;

class ThreadCounters;

// What a forked child must not inherit. The kernel gives it zeroes instead.
struct ProcessState {
  Process* record;
  ThreadCounters* open_counters;
};

// This process's link to tally.
struct Attachment {
  Memory memory;
  ProcessState* process = nullptr;
  size_t value_count = 1;  // in a reading
};
[[gnu::visibility("hidden")]] extern Attachment attachment;

// Maps the memory of the nearest ancestor that is a recording tally of the same user, if there is
// one. Call it once.
bool attach();

// This process's record, made on first use. Null if the memory is full.
Process* current_process();

}  // namespace tally::meter
