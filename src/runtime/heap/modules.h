#pragma once

// The code that the process has loaded. Any thread may read this at any time.

#include <atomic>
#include <optional>

#include "recording/heap/session.h"
#include "unwind/frame_table.h"

namespace tally::heap {

// Has tally patch what is new, and list it all. Call it under the loader's lock.
void refresh_modules();

// It goes up when code is unloaded, after which an address may mean something else.
extern std::atomic<uint32_t> unloadings;

std::optional<Module> module_around(uint64_t address);
unwind::FrameTable frame_table_of(const Module& module);
uint64_t place_of(uint64_t address, const std::optional<Module>& module);

// In the order in which they must run. Only for a process with no other threads.
void run_clean_ups();

}  // namespace tally::heap
