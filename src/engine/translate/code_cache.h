#pragma once

// Finds, makes and drops translations.

#include "engine/translate/code_store.h"
#include "x86/decoder.h"

namespace tally::engine {

// Changes whenever a translation is dropped.
extern std::atomic<uint32_t> cache_generation;
// Changes whenever the cache is emptied, after which its addresses and numbers are reused.
extern std::atomic<uint32_t> cache_epoch;

// Into an empty cache.
void emit_routines();
void keep_code_cache(Archive& archive);

// All that follows needs the EngineLock, and a calling thread that is outside the cache.

// Makes sure that one more edge and its traces fit. It may empty the cache.
void make_room_in_cache();

const Trace* find_first_tier(uint64_t address, bool is_counting);
const Trace* find_second_tier(uint64_t address, InlinedId inlined, bool is_counting);

// The best translation that an edge can lead to. If it is only planned, it must be emitted before
// the next one is looked for.
struct Destination {
  x86::Decoded problem = x86::Decoded::ok;  // with the first instruction; the rest is then unset
  uint32_t trace = 0;                       // 0 if it is only planned
  InlinedId inlined = 0;                    // the edge's, or else 0
  x86::RegisterSet lent = 0;
  bool needs_flags = true;

  bool is_valid() const { return problem == x86::Decoded::ok; }
};
// Only a hot edge has the second tier planned for it.
Destination find_destination(uint64_t address, InlinedId inlined, bool is_hot, bool is_counting);
uint32_t emit_planned_trace(CodeArea& area);

// Has the exit unlinked when the trace is dropped.
void depend_on(uint32_t trace, uint32_t exit);
void unlink(Exit& exit);

void drop_trace(uint32_t trace);
void drop_code(uint64_t start, uint64_t end);
// The same for settled code, which need not be mapped.
void drop_file_code(uint64_t start, uint64_t end, uint32_t module);
// Waits for the other threads to leave the cache.
void empty_cache();

}  // namespace tally::engine
