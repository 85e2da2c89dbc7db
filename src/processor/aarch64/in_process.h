#pragma once

// Include processor/in_process.h, not this. Assembly may include this.

// Each of tally's own system calls carries this word, which lets it past the program's seccomp
// filters. It is the sixth argument, or the upper half of mmap's descriptor.
#define TALLY_OWN_CALL_MARK 0x7a11c0de

// A word at this distance from the thread pointer is always zero.
#define TALLY_UNUSED_THREAD_WORD 8

#ifndef __ASSEMBLER__

#include <linux/audit.h>

#include <cstdint>

namespace tally::processor {

constexpr uint32_t system_call_architecture = AUDIT_ARCH_AARCH64;
// Far below where Linux puts mappings, and in a range that every sanitizer leaves to the program.
constexpr uint64_t quiet_addresses = 0xfd00'0000'0000;
// How many fewer bits than those an address has under this kernel: it may have from 39 to 48.
inline unsigned missing_address_bits() {
  const auto stack = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
  const int unused = __builtin_clzll(stack | uint64_t{1} << 38);
  return unused > 16 ? unused - 16 : 0;
}

[[gnu::always_inline]] inline int64_t enter_kernel(int64_t number, const uint64_t (&arguments)[6]) {
  register int64_t call asm("x8") = number;
  register uint64_t first asm("x0") = arguments[0];
  register uint64_t second asm("x1") = arguments[1];
  register uint64_t third asm("x2") = arguments[2];
  register uint64_t fourth asm("x3") = arguments[3];
  register uint64_t fifth asm("x4") = arguments[4];
  register uint64_t sixth asm("x5") = arguments[5];
  // A mark that stayed in its register could end up on a call of the program's.
  asm volatile("svc #0; mov x4, #0; mov x5, #0"
               : "+r"(first), "+r"(fifth), "+r"(sixth)
               : "r"(call), "r"(second), "r"(third), "r"(fourth)
               : "memory");
  return static_cast<int64_t>(first);
}

// A clock that runs at a steady rate, and is read without the kernel. Without the barrier it could
// be read long before the instructions ahead of it are done.
inline uint64_t read_ticks() {
  uint64_t ticks = 0;
  asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}
constexpr char clock_source_of_ticks[] = "arch_sys_counter";

inline void pause_while_spinning() { asm volatile("yield"); }

inline char* thread_pointer() { return static_cast<char*>(__builtin_thread_pointer()); }
// From one word of the C library's record of the thread to the next further from that pointer.
constexpr intptr_t thread_header_step = -8;

// No translator runs here, so there is never an answer.
inline uint64_t make_client_request(const uint64_t (&/*words*/)[6]) { return 0; }

// Code that can replace the start of a function, and leaves its arguments alone.
struct [[gnu::packed]] FarJump {
  uint32_t landing = 0xd503245f;
  uint32_t load_x16 = 0x58000050;
  uint32_t jump_to_x16 = 0xd61f0200;
  uint64_t target = 0;
};

}  // namespace tally::processor

#endif
