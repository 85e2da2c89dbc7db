#pragma once

// Links exits to their targets. An edge counts the path that led to it, opens the frames that are
// due, and goes on into the target's translation, which follows it if that is new. Needs the
// EngineLock, and room in the cache.

#include "engine/translate/code_store.h"
#include "engine/translate/places.h"

namespace tally::engine {

// Works out what a way does to the call stack. An indirect one gets `target`.
void resolve(Way& way, uint64_t target);

// These return where a thread that has just left by the exit can go back in, with its registers as
// they are, or null if the engine has to do the edge's work.
const uint8_t* link_exit(uint32_t exit, Mode mode);
// For an exit that has got hot.
const uint8_t* promote_exit(uint32_t exit, Mode mode);
const uint8_t* link_indirect_target(uint32_t site, uint64_t target, Mode mode);

}  // namespace tally::engine
