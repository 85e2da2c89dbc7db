#pragma once

namespace tally::meter {

// Gets and applies the patches of each module that has been loaded since the last call. Call it
// before the program starts or with the loader's lock held.
void patch_new_modules();

// The other C library that it knows is musl.
bool has_glibc();

}  // namespace tally::meter
