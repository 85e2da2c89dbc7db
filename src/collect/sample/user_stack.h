#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "collect/sample/address_space.h"
#include "unwind/registers.h"

namespace tally {

// A thread's frames in user space.
struct UserStack {
  struct Frame {
    AddressSpace::Mapping mapping;  // its file is null outside all known code
    uint64_t address = 0;           // at run time
    uint64_t sp = 0;                // 0 if unknown
  };
  std::vector<Frame> frames;  // innermost first
  bool is_cut = false;
  bool met_unknown_code = false;

  // The frame whose memory holds the address, or null. It is never the outermost.
  const Frame* frame_around(uint64_t address) const;
};

// `linked_returns` are the return addresses that the kernel found by following frame pointers. They
// carry the walk on where it leads to a stack that `memory` lacks.
UserStack unwind_user_stack(const AddressSpace& space, const unwind::Registers& registers,
                            unwind::StackMemory& memory,
                            std::span<const uint64_t> linked_returns = {});

}  // namespace tally
