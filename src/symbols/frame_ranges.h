#pragma once

#include <vector>

#include "symbols/elf_file.h"

namespace tally {

// The code that one entry of .eh_frame describes: a function, or a part of one.
struct FrameRange {
  AddressRange code;
  bool starts_mid_frame = false;  // its first instruction finds more on the stack than a call left
  uint64_t cold_part_of = 0;      // the entry of the function that the compiler split it from
};

// In the order of the section. A damaged section gives the entries before the damage.
std::vector<FrameRange> read_frame_ranges(const ElfFile& file);

}  // namespace tally
