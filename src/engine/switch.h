#pragma once

// What switch.S provides.

#include "engine/thread.h"

#pragma GCC visibility push(hidden)

extern "C" {

// Translated code jumps here with Thread::exit set.
extern const uint8_t leave_cache[];

// Runs the dispatcher on an empty engine stack, with the program's state in the Thread.
[[noreturn]] void resume_program();
// From the check for signals to the jump into the code cache. It may be abandoned for
// resume_program at any point.
extern const uint8_t enter_cache[], enter_cache_end[];

// Makes the program's system call, unless a signal is waiting: see SYSCALL_NOT_RUN.
int64_t pass_gate(int64_t number, const uint64_t (&arguments)[6]);
extern const uint8_t gate_check[], gate_syscall[], gate_return[];

// A helper returns here if a signal came while it ran, to single-step from its caller on.
extern const uint8_t step_after_helper[];

// Copies to or from the program's memory. False if that faults.
bool copy_checked(void* to, const void* from, size_t size);
extern const uint8_t copy_checked_access[], copy_checked_failure[];

// The clone system call. The child runs start_cloned_thread on its own engine stack.
int64_t clone_thread(uint64_t flags, uint64_t stack, uint64_t parent_tid, uint64_t child_tid,
                     uint64_t tls, tally::engine::Thread* child);
// These two end the thread without touching its stack again.
[[noreturn]] void unmap_and_exit(void* area, size_t size, int status);
[[noreturn]] void set_and_exit(std::atomic<bool>* flag, int status);
extern const uint8_t return_from_engine_handler[];

// What switch.S calls.
void dispatch(tally::engine::Thread& thread);
[[noreturn]] void start_cloned_thread(tally::engine::Thread& thread);
[[noreturn]] void start_engine(uint64_t* stack);
}

#pragma GCC visibility pop

namespace tally::engine {

template <typename T>
bool read_program(T& value, uint64_t address) {
  return copy_checked(&value, pointer(address), sizeof value);
}

template <typename T>
bool write_program(uint64_t address, const T& value) {
  return copy_checked(pointer(address), &value, sizeof value);
}

// False if the text is unreadable or does not fit.
inline bool read_program_text(char* to, size_t capacity, uint64_t address) {
  for (size_t size = 0; address >= page_size && size < capacity;) {
    const size_t in_page = page_size - (address + size) % page_size;
    size_t part = in_page < capacity - size ? in_page : capacity - size;
    if (part > 256) part = 256;
    if (!copy_checked(to + size, pointer(address + size), part)) return false;
    for (; part > 0; --part) {
      if (to[size++] == '\0') return true;
    }
  }
  return false;
}

}  // namespace tally::engine
