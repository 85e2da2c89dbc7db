#pragma once

// Decoding takes Zydis several hundred nanoseconds, but programs repeat a few thousand shapes of
// instruction. So its answers are kept in a trie of their leading bytes. Needs the EngineLock.

#include "engine/support/archive.h"
#include "x86/decoder.h"

namespace tally::engine {

// Decodes from `bytes`, reading nothing at or beyond `limit`. The shape lasts until the next
// trim_decode_cache.
x86::Decoded decode_cached(const uint8_t* bytes, const uint8_t* limit,
                           const x86::Instruction*& shape);

// Makes room for the instructions of one more trace.
void trim_decode_cache();
void keep_decode_cache(Archive& archive);

}  // namespace tally::engine
