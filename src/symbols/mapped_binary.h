#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "symbols/elf_file.h"
#include "symbols/memory_map.h"

namespace tally {

// Opens `path` as the file behind a mapping that the profile at `profile_path` lists. Throws if it
// is missing or of another build. Without a build id it goes by the files' dates, and by whether
// the mapping's `return_addresses` follow calls.
ElfFile open_mapped_binary(const std::string& path, const MappedCode& mapping,
                           const std::string& profile_path,
                           const std::set<uint64_t>& return_addresses);

// A run-time address minus its link-time address. Without the binary it is a guess.
uint64_t load_bias(const MappedCode& mapping, const ElfFile* binary);

}  // namespace tally
