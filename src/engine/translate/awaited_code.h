#pragma once

// Restored translations are of code that the process has yet to map. They hold if the same file
// comes to the same place, and are dropped if other code comes there. Needs the EngineLock.

#include "engine/support/archive.h"

namespace tally::engine {

// Before saving: drops the translations of all code that is not just what its file holds, and notes
// where the rest is. False if that cannot be told.
bool await_file_code();
void keep_awaited_code(Archive& archive);

// After code has been mapped.
void check_awaited_code();
// Whether a translation of this address would be of code that is not there.
bool is_awaited(uint64_t address);

}  // namespace tally::engine
