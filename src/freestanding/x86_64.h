#pragma once

// The part of this folder that is particular to the processor. Assembly may include it.

// Each of tally's own system calls carries this word, which lets it past the program's seccomp
// filters (see sandbox.h). It is the sixth argument, or the upper half of mmap's descriptor.
#define TALLY_OWN_CALL_MARK 0x7a11c0de

#ifndef __ASSEMBLER__

#include <linux/audit.h>

#include <cstdint>

namespace tally::freestanding {

constexpr uint64_t page_size = 4096;
constexpr uint64_t huge_page_size = 2 << 20;
constexpr uint32_t system_call_architecture = AUDIT_ARCH_X86_64;
// Far below where Linux puts mappings, and in a range that every sanitizer leaves to the program.
constexpr uint64_t quiet_addresses = 0x7e80'0000'0000;

[[gnu::always_inline]] inline int64_t enter_kernel(int64_t number, const uint64_t (&arguments)[6]) {
  register uint64_t fourth asm("r10") = arguments[3];
  register uint64_t fifth asm("r8") = arguments[4];
  register uint64_t sixth asm("r9") = arguments[5];
  // A mark that stayed in its register could end up on a call of the program's.
  asm volatile("syscall; movl $0, %%r8d; movl $0, %%r9d"
               : "+a"(number), "+r"(fifth), "+r"(sixth)
               : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace tally::freestanding

#endif
