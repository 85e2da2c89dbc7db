#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace tally {

// The arguments of the futex call in which a thread sleeps, as far as they tell what it waits for.
struct FutexWait {
  enum class Call : uint8_t { plain, with_bits, inheriting_priority };
  // What a lock's word holds when it has sleepers, in glibc, musl and Rust.
  static constexpr uint32_t contended = 2;

  // Nothing for any other system call, or a futex operation that does not sleep.
  static std::optional<FutexWait> of_call(uint64_t number, uint64_t address, uint64_t operation,
                                          uint64_t value);

  // Whether one of glibc's mutexes would be waited for like this. So are some other things.
  bool suits_a_mutex() const;

  uint64_t address = 0;
  Call call = Call::plain;
  uint32_t value = 0;  // that the word had
};

// What the memory at a futex says, if that is the start of one of glibc's mutexes.
struct MutexState {
  static constexpr uint64_t owner_offset = 8;

  // `thread` is any live one of the process.
  static std::optional<MutexState> read(pid_t thread, uint64_t address);

  bool is_free() const { return word == 0; }
  bool is_held_by(pid_t thread) const { return word != 0 && owner == thread; }

  uint32_t word = 0;
  uint32_t recursions = 0;
  pid_t owner = 0;
};
static_assert(offsetof(MutexState, owner) == MutexState::owner_offset);

}  // namespace tally
