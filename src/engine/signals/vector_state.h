#pragma once

// The floating-point and vector part of a signal frame. The engine never changes those registers,
// so they are saved straight from the processor, in the layout of the kernel's last frame.

#include "engine/thread.h"

namespace tally::engine {

bool uses_xsave(const Thread& thread);
size_t vector_state_size(const Thread& thread);

// Also resets the registers, as a handler expects. False if the memory cannot be written.
bool save_vector_state(Thread& thread, uint64_t address);
// Resets the registers if the address is 0.
void restore_vector_state(Thread& thread, uint64_t address);

}  // namespace tally::engine
