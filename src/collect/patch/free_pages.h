#pragma once

#include <optional>
#include <vector>

#include "symbols/elf_file.h"
#include "symbols/memory_map.h"

namespace tally {

// Free pages from which all of `module` is within reach of a jump, as far as can be from where the
// heap and the stack grow.
std::optional<uint64_t> free_pages_near(const std::vector<MappedCode>& map, AddressRange module,
                                        uint64_t size);

}  // namespace tally
