#pragma once

// Finds, makes, links and drops translations.

#include "engine/translate/code_store.h"
#include "x86/decoder.h"

namespace tally::engine {

// Changes whenever a translation is dropped.
extern std::atomic<uint32_t> cache_generation;
// Changes whenever the cache is emptied, after which its addresses and numbers are reused.
extern std::atomic<uint32_t> cache_epoch;

void start_code_cache();

// All that follows needs the EngineLock, and a calling thread that is outside the cache.

// Makes sure that one more trace and its links fit. It may empty the cache.
void make_room_in_cache();

// Null if the first instruction cannot be translated; `why` then says so.
const Trace* find_or_translate(uint64_t address, bool is_counting, x86::Decoded& why);

// Goes on from the end of the hot code into the translation of `address`, through the entry for
// calls if `function` is not 0. The address must be one that `can_translate`.
Trace& continue_into(uint64_t address, bool is_counting, Slot function = 0);
bool can_translate(uint64_t address);

// Leads an exit to `code`, for as long as `target` lives.
void link_exit(uint32_t exit, Trace& target, const uint8_t* code);
void link_jump(uint32_t exit);
void link_call(uint32_t exit);

void drop_trace(uint32_t trace);
void drop_code(uint64_t start, uint64_t end);
// Waits for the other threads to leave the cache.
void empty_cache();

}  // namespace tally::engine
