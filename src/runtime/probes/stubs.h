#pragma once

// A probed call returns through a stub, one for each return address. Since a stub never changes
// its address, returning needs no record of the call: unwinders, longjmp, coroutines and forks
// can do what they like with the stack. stubs.S shares these figures.

#define TALLY_STUB_COUNT 65536
#define TALLY_STUB_SIZE 16

#ifndef __ASSEMBLER__

#include <cstdint>

#include "runtime/meter/attachment.h"

#pragma GCC visibility push(hidden)
extern "C" {
extern const char tally_probe_stubs[];
extern uint64_t tally_probe_return_addresses[TALLY_STUB_COUNT];
// As in meter::Routines.
void tally_probe_enter();
void tally_probe_reveal();
void tally_probe_empty_function();  // with the calibration probe
}
#pragma GCC visibility pop

namespace tally::meter {

inline uint64_t offset_in_stubs(uint64_t address) {
  return address - reinterpret_cast<uintptr_t>(tally_probe_stubs);
}

inline uint32_t number_of_stub(uint64_t address) {
  return offset_in_stubs(address) / TALLY_STUB_SIZE;
}

inline bool is_in_stub(uint64_t address) {
  return offset_in_stubs(address) < uint64_t{TALLY_STUB_COUNT} * TALLY_STUB_SIZE;
}

// Finds or claims the stub for a return address. Null if too many are taken.
inline const char* stub_for(uint64_t return_address) {
  constexpr unsigned longest_search = 256;
  const uint64_t hash = return_address * 0x9e3779b97f4a7c15 >> 40;
  for (unsigned step = 0; step < longest_search; ++step) {
    const uint64_t index = (hash + step) % TALLY_STUB_COUNT;
    const char* const stub = tally_probe_stubs + index * TALLY_STUB_SIZE;
    uint64_t* const entry = &tally_probe_return_addresses[index];
    uint64_t owner = __atomic_load_n(entry, __ATOMIC_RELAXED);
    if (owner == 0 && __atomic_compare_exchange_n(entry, &owner, return_address, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      populate(stub, 1, MADV_POPULATE_READ);  // before the call's clock starts
      return stub;
    }
    if (owner == return_address) return stub;
  }
  return nullptr;
}

}  // namespace tally::meter

#endif
