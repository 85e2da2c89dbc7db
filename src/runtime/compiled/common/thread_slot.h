#pragma once

// Counting code reaches its thread's data by one word at a fixed offset from the thread pointer.
// Ordinary thread-local variables will not do: the general kind needs a call, and the initial-exec
// kind stops dlopen from loading a library that has large thread-local arrays of its own.

#include "processor/in_process.h"

namespace tally::compiled {

// The offset until a word has been claimed. glibc leaves this part of a thread's header zero.
inline constexpr intptr_t unclaimed_slot = TALLY_UNUSED_THREAD_WORD;

// What the TLS descriptor of the module's own word says.
struct SlotProbe {
  intptr_t offset;
  const intptr_t* descriptor;  // equals the offset where the linker did away with it
};

// The module's own word if all threads have it at one offset, else one that glibc keeps for
// pthread_getspecific, else unclaimed_slot.
intptr_t claim_thread_slot(SlotProbe probe);

using processor::thread_pointer;

inline intptr_t& thread_word(intptr_t slot) {
  return *reinterpret_cast<intptr_t*>(thread_pointer() + slot);
}

}  // namespace tally::compiled
