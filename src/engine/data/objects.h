#pragma once

// The objects that do not come from an allocator: variables, stacks and mappings.

#include "engine/data/owners.h"
#include "engine/thread.h"

namespace tally::engine {

void start_objects();
recording::data::Catalogue& catalogue();
// Its form is known, though that may take asking tally.
const recording::data::Object& described_object(Thread& thread, uint32_t object);

// The rest needs the EngineLock, and does nothing unless accesses are charged to data.

void give_to_object(Thread& thread, uint64_t start, uint64_t end, uint32_t object);
// For the program, and then its loader, by an address of their code.
void note_image(Thread& thread, uint64_t code);
// After mmap, and after its code has been added to the map.
void note_mapping(Thread& thread, uint64_t start, uint64_t end, int protection, uint64_t flags,
                  int file);
void note_unmapping(Thread& thread, uint64_t start, uint64_t end);
void note_remapping(Thread& thread, uint64_t from, uint64_t from_end, uint64_t to, uint64_t to_end);
// Those of the program itself; a library's are wherever its loader puts them.
void note_thread_variables(Thread& thread, uint64_t thread_pointer);

}  // namespace tally::engine
