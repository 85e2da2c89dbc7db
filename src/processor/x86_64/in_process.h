#pragma once

// Include processor/in_process.h, not this. Assembly may include this.

// Each of tally's own system calls carries this word, which lets it past the program's seccomp
// filters. It is the sixth argument, or the upper half of mmap's descriptor.
#define TALLY_OWN_CALL_MARK 0x7a11c0de

// A word at this distance from the thread pointer is always zero.
#define TALLY_UNUSED_THREAD_WORD 0x38

#ifndef __ASSEMBLER__

#include <linux/audit.h>

#include <cstdint>

namespace tally::processor {

constexpr uint32_t system_call_architecture = AUDIT_ARCH_X86_64;
// Far below where Linux puts mappings, and in a range that every sanitizer leaves to the program.
constexpr uint64_t quiet_addresses = 0x7e80'0000'0000;
// How many fewer bits than those an address has under this kernel.
inline unsigned missing_address_bits() { return 0; }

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

// A clock that runs at a steady rate, and is read without the kernel.
inline uint64_t read_ticks() { return __builtin_ia32_rdtsc(); }
constexpr char clock_source_of_ticks[] = "tsc";

inline void pause_while_spinning() { __builtin_ia32_pause(); }

inline char* thread_pointer() {
  char* pointer = nullptr;
  asm("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}
// From one word of the C library's record of the thread to the next further from that pointer.
constexpr intptr_t thread_header_step = 8;

// It is the seventh word of a jmp_buf. glibc disguises it with a value from the thread's header.
inline uint64_t stack_pointer_in(const uint64_t* jump_buffer, bool is_glibc) {
  if (!is_glibc) return jump_buffer[6];
  const uint64_t guard = reinterpret_cast<const uint64_t*>(thread_pointer())[6];
  return (jump_buffer[6] >> 17 | jump_buffer[6] << 47) ^ guard;
}

// Valgrind's way of calling on a translator. Natively it changes nothing, and the answer is 0.
inline uint64_t make_client_request(const uint64_t (&words)[6]) {
  uint64_t answer = 0;
  asm volatile(
      "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
      : "+d"(answer)
      : "a"(words)
      : "cc", "memory");
  return answer;
}

// Code that can replace the start of a function, and leaves its arguments alone.
struct [[gnu::packed]] FarJump {
  uint8_t load_rax[2] = {0x48, 0xb8};
  uint64_t target = 0;
  uint8_t jump_to_rax[2] = {0xff, 0xe0};
};

}  // namespace tally::processor

#endif
