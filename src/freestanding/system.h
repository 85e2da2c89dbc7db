#pragma once

// System calls and memory without the C library, which the engine lacks, and whose functions may
// be probed or replaced and whose errno is the program's. Everything in this folder is safe in a
// signal handler, and nothing is a cancellation point.

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "processor/in_process.h"

namespace tally::freestanding {

using processor::quiet_addresses;
constexpr uint64_t page_size = processor::smallest_page_size;

constexpr uint64_t align_down(uint64_t value, uint64_t unit) { return value & ~(unit - 1); }
constexpr uint64_t align_up(uint64_t value, uint64_t unit) {
  return align_down(value + unit - 1, unit);
}

template <typename T = uint8_t>
T* pointer(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline uint64_t address_of(const volatile void* object) {
  return reinterpret_cast<uint64_t>(object);
}

inline uint64_t as_argument(uint64_t value) { return value; }
inline uint64_t as_argument(const volatile void* object) { return address_of(object); }

constexpr uint64_t own_call_mark = TALLY_OWN_CALL_MARK;

// Makes a call as tally's own (see sandbox.h), and returns the result or minus the error number.
// Only mmap may have six arguments.
template <typename... Arguments>
int64_t system_call(int64_t number, Arguments... arguments) {
  uint64_t values[6] = {as_argument(arguments)...};
  if constexpr (sizeof...(arguments) < 6) {
    values[5] = own_call_mark;
  } else {
    values[4] = own_call_mark << 32 | static_cast<uint32_t>(values[4]);
  }
  return processor::enter_kernel(number, values);
}

constexpr bool is_error(int64_t result) { return result < 0 && result > -4096; }

// `page_size` is only the least that it can be. madvise takes no address but the start of a page.
inline uint64_t actual_page_size() {
  uint64_t size = page_size;
  while (size < processor::largest_page_size &&
         system_call(SYS_madvise, size, 0, MADV_NORMAL) == -EINVAL)
    size *= 4;
  return size;
}

// Zeroed memory that costs nothing until it is touched, or null.
template <typename T = char>
T* map_pages(size_t count, uint64_t preferred_address = 0) {
  const int64_t address =
      system_call(SYS_mmap, preferred_address, count * sizeof(T), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return is_error(address) ? nullptr : pointer<T>(address);
}

#ifndef MADV_POPULATE_READ  // from Linux 5.14
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

// Takes page faults now, in a way that the kernel does not count as the program's.
inline void populate(const void* start, size_t size, int advice = MADV_POPULATE_WRITE) {
  const uint64_t first_page = align_down(address_of(start), actual_page_size());
  system_call(SYS_madvise, first_page, address_of(start) + size - first_page, advice);
}

// The kernel reads the signal set before it rejects the first argument.
inline bool is_readable(uint64_t address) {
  const uint64_t page = align_down(address, page_size);
  return page != 0 && system_call(SYS_rt_sigprocmask, -1, page, 0, sizeof page) == -EINVAL;
}

// While waiting for a lock. Sleeping, unlike spinning, lets a holder of lower priority finish.
inline void sleep_for_a_moment() {
  const timespec moment{0, 20'000};
  system_call(SYS_nanosleep, &moment, 0);
}

constexpr uint64_t all_signals = ~uint64_t{0};

// Returns the previous mask.
inline uint64_t set_signal_mask(uint64_t mask) {
  uint64_t previous = 0;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &previous, sizeof mask);
  return previous;
}

// Blocks all signals for as long as it lives.
class SignalsHeld {
public:
  SignalsHeld() = default;
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { set_signal_mask(mask); }

  uint64_t mask = set_signal_mask(all_signals);  // to be restored
};

}  // namespace tally::freestanding
