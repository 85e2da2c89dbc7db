#pragma once

#include "recording/meter/layout.h"

namespace tally::meter {

// Gets and applies the patches of each module that has been loaded since the last call. Call it
// before the program starts or with the loader's lock held.
void patch_new_modules();

// The module whose dynamic section, which follows its code, is the nearest above the address. It
// takes no lock, so tally must check the answer.
Ref<ModuleRequest> module_above(uint64_t address);

// The other C library that it knows is musl.
bool has_glibc();

}  // namespace tally::meter
