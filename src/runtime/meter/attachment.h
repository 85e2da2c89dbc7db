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
  bool is_mapping;  // a lock
};

// This process's link to tally.
struct Attachment {
  Memory memory;
  ProcessState* process = nullptr;
  size_t value_count = 1;  // in a reading
  size_t mapped_size = 0;
};
[[gnu::visibility("hidden")]] extern Attachment attachment;

// Maps the memory of the nearest ancestor that is a recording tally of the same user, if there is
// one. Call it once.
bool attach();

// A process maps the memory only as far as it is in use, since all that it maps counts against its
// RLIMIT_AS, and mlockall would fill it. This maps it up to a size, and is false if it cannot.
bool map_up_to(size_t size);

// As Memory::claim, and also null if the record cannot be mapped.
template <typename Record>
Record* claim(size_t bytes = sizeof(Record)) {
  Record* const record = attachment.memory.claim<Record>(bytes);
  return record != nullptr && map_up_to(attachment.memory.ref(record).units * unit + bytes)
             ? record
             : nullptr;
}

// This process's record, made on first use. Null if the memory is full.
Process* current_process();

}  // namespace tally::meter
