#pragma once

namespace tally::engine {

// Loads Zydis, which Debian ships only as a shared library, with no loader or C library that the
// program's environment could affect. After this the functions of x86/decoder.h work.
void load_zydis(const char* path, bool can_write_fs_base);

}  // namespace tally::engine
