#pragma once

#include <elf.h>

#include "engine/thread.h"

namespace tally::engine {

// The stack that the kernel built for the engine, and that the program takes over.
struct InitialStack {
  explicit InitialStack(uint64_t* start);

  // Null if the kernel did not give it.
  Elf64_auxv_t* find(uint64_t type) const;
  uint64_t value(uint64_t type) const;
  void set(uint64_t type, uint64_t value) const;
  void hide(uint64_t type) const;

  uint64_t* pointer;
  char** arguments;
  char** environment;
  Elf64_auxv_t* auxiliary;
};

// Maps the program and its loader, makes the stack and /proc describe them, and points the thread
// at the first instruction. `path` is the one given to exec. Needs the EngineLock.
void load_program(Thread& thread, int file, const char* path, const InitialStack& stack);

// How far the first thread's stack may grow.
uint64_t lowest_stack_address();

}  // namespace tally::engine
