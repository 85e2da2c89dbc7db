#pragma once

// How the probe library gets its patches. It tells tally of each module that is loaded, before
// any of that module's code runs, and waits for the answer.

#include "recording/meter/layout.h"

namespace tally::meter {

// The number that a patched function passes to the library. Below `first_probe` it asks for
// nothing to be measured: it tells of something that the measuring has to know.
enum Hook : uint32_t {
  modules_changed,  // the loader's breakpoint for debuggers
  long_jump,
  stack_unwound,  // every call deeper than this one is over
  process_ends,
  process_execs,
  calls_prctl,  // these two may install a seccomp filter
  calls_syscall,
  calibration_probe,
  first_probe,
};
constexpr uint32_t most_probes = 1 << 20;
constexpr uint64_t calibration_calls = 200;

// The library's routines, which patches use.
struct Routines {
  // Jumped to at a function's entry, after pushing its number and then the address to go on at.
  uint64_t enter;
  // Called to turn the return address on top of the stack into the one that the program expects.
  uint64_t reveal;
  // Jumped to in place of _Unwind_Backtrace, with the original in rdx and _Unwind_GetIP in rcx.
  uint64_t backtrace;
};

constexpr size_t jump_size = 5;

struct Patch {
  uint64_t address;
  uint8_t original[jump_size];
  uint8_t replacement[jump_size];
};

struct ModuleRequest {
  enum State : uint32_t { asked, answered, applied, failed };

  Ref<ModuleRequest> next;
  uint32_t state;  // a futex
  uint32_t pid;
  int32_t error;  // an errno, if it failed
  uint64_t bias;
  uint64_t address_inside;
  Routines routines;

  // The answer: code to map near the module, and the jumps into it, sorted by address.
  uint64_t code_address;
  uint64_t code_size;
  Ref<char> code;
  Ref<Patch> patches;
  uint32_t patch_count;
};

}  // namespace tally::meter
