#pragma once

// System calls without the C library, whose functions may be probed and whose errno is the
// program's.

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace tally::meter {

constexpr size_t page_size = 4096;

template <typename Argument>
long as_register(Argument argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    return reinterpret_cast<long>(argument);
  } else {
    return static_cast<long>(argument);
  }
}

// Returns the negated errno for a failure.
template <typename... Arguments>
long system_call(long number, Arguments... arguments) {
  const long words[6] = {as_register(arguments)...};
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  register long sixth asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

template <typename Pointee>
Pointee* pointer_to(uint64_t address) {
  return reinterpret_cast<Pointee*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Takes page faults now, in a way that the kernel does not count as the program's.
inline void populate(const void* start, size_t size, int advice = MADV_POPULATE_WRITE) {
  const size_t offset = reinterpret_cast<uintptr_t>(start) % page_size;
  system_call(SYS_madvise, static_cast<const char*>(start) - offset, size + offset, advice);
}

}  // namespace tally::meter
