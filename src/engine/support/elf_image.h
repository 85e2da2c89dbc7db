#pragma once

#include <elf.h>

#include <span>

#include "engine/support/system.h"

namespace tally::engine {

// The headers of an ELF file, and where it has been mapped.
struct ElfImage {
  Elf64_Ehdr header{};
  Elf64_Phdr segment_array[64] = {};
  uint64_t bias = 0;  // run-time minus link-time addresses

  // False unless it is a sound 64-bit program or library.
  bool read(int file);
  // As the kernel does; one that can go anywhere goes to `preferred` if that is free. False if
  // memory is short.
  bool map(int file, uint64_t preferred);

  // False if it has none.
  bool read_loader_path(int file, std::span<char> path) const;

  std::span<const Elf64_Phdr> segments() const { return {segment_array, header.e_phnum}; }
  const Elf64_Phdr* find_segment(uint32_t type) const;
  uint64_t lowest_address() const;
  uint64_t highest_address() const;
  uint64_t size() const { return highest_address() - lowest_address(); }
};

int protection_of(const Elf64_Phdr& segment);

// Relocates a mapped image that needs no initialising. `import` gives the address of each symbol
// that the image does not define.
void relocate(uint64_t bias, const Elf64_Dyn* dynamic, uint64_t (*import)(const char* name));

}  // namespace tally::engine
