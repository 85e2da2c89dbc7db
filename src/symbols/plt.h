#pragma once

#include <string_view>
#include <vector>

#include "symbols/elf_file.h"

namespace tally {

// The addresses of .plt, .plt.sec, .plt.got and .iplt, sorted.
std::vector<AddressRange> plt_ranges(const ElfFile& file);

struct PltStub {
  AddressRange code;
  std::string_view target;  // the symbol that it leads to; empty if there is none
  uint64_t resolver = 0;    // or else the function that chooses its target at load time
};

// The stubs that cover those ranges. The lazy binder's own stub has no target.
std::vector<PltStub> read_plt_stubs(const ElfFile& file);

}  // namespace tally
