#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "symbols/elf_file.h"

namespace tally {

// The mappings of a process at one moment.
class MemoryMap {
public:
  struct Mapping {
    AddressRange addresses;
    std::string name;  // a path, "[stack]" or the like, or empty
  };

  // It is empty if the process is gone or may not be inspected.
  explicit MemoryMap(pid_t process);

  const Mapping* find(uint64_t address) const;

  // Free pages from which all of `module` is within reach of a jump, as far as can be
  // from where the heap and the stack grow.
  std::optional<uint64_t> free_pages_near(AddressRange module, uint64_t size) const;

private:
  std::vector<Mapping> mappings_;
};

}  // namespace tally
