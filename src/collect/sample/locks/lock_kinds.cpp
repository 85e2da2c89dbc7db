#include "collect/sample/locks/lock_kinds.h"

#include <algorithm>

#include "base/text.h"

namespace tally {
namespace {

enum class Sleep : uint8_t {
  in_mutex,
  in_library_lock,  // glibc's own, as of malloc and stdio
  in_read_write_lock,
  in_condition,
  in_rust_mutex,
  in_rust_read,
  in_rust_write,
  in_rust_condition,
};

// The C library's functions, by the start of their names without leading underscores.
constexpr std::pair<std::string_view, Sleep> library_sleeps[] = {
    {"lll_lock_wait_private", Sleep::in_library_lock},
    {"pthread_mutex_", Sleep::in_mutex},
    {"mtx_", Sleep::in_mutex},
    {"pthread_rwlock_", Sleep::in_read_write_lock},
    {"pthread_cond_wait", Sleep::in_condition},
    {"pthread_cond_timedwait", Sleep::in_condition},
    {"pthread_cond_clockwait", Sleep::in_condition},
    {"cnd_wait", Sleep::in_condition},
    {"cnd_timedwait", Sleep::in_condition}};

std::optional<Sleep> sleep_in_rust(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
  if (!name.starts_with("std::sys") && !name.starts_with("<std::sys")) return std::nullopt;
  if (has("Mutex") && has("lock_contended")) return Sleep::in_rust_mutex;
  if (has("RwLock") && has("read_contended")) return Sleep::in_rust_read;
  if (has("RwLock") && has("write_contended")) return Sleep::in_rust_write;
  if (has("Condvar") && has("::wait")) return Sleep::in_rust_condition;
  return std::nullopt;
}

// The sleep that the innermost frames show, and whether the library is musl.
class SleepReader {
public:
  SleepReader(const Profile& profile, StackId stack) {
    constexpr int deepest = 5;
    for (int depth = 0; depth < deepest && stack && !sleep; ++depth) {
      const Location& location = profile.locations[profile.stacks[stack].location];
      if (location.module) {
        const std::string_view file = base_name(profile.modules[location.module].path);
        is_musl |= file == "libc.so" || file.find("-musl-") != file.npos;
      }
      for (PositionId at = location.position; at; at = profile.positions[at].inlined_at)
        read(profile.functions[profile.positions[at].function].name);
      read(profile.functions[location.function].name);
      stack = profile.stacks[stack].caller;
    }
  }

  std::optional<Sleep> sleep;
  bool is_musl = false;

private:
  void read(std::string_view name) {
    if (sleep || (sleep = sleep_in_rust(name))) return;
    is_musl |= name.starts_with("__timedwait");
    if (name.starts_with("__GI_")) name.remove_prefix(std::size("__GI_") - 1);
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    for (const auto& [start, kind] : library_sleeps) {
      if (name.starts_with(start)) return void(sleep = kind);
    }
  }
};

// Readers and a writer that waits for them sleep on the third word, other writers on the fourth.
// Only readers that give way to writers sleep on the first, whose value is then a count.
uint64_t start_of_glibc_read_write_lock(const FutexWait& wait) {
  constexpr uint32_t highest_phase = 3;
  if (wait.address % 8 != 0) return wait.address - 12;
  return wait.value > highest_phase ? wait.address : wait.address - 8;
}

std::optional<KnownLock> lock_of_musl(Sleep sleep, const FutexWait& wait) {
  if (sleep == Sleep::in_mutex) return KnownLock{LockKind::mutex, wait.address - 4};
  if (sleep == Sleep::in_read_write_lock) return KnownLock{LockKind::read_write_lock, wait.address};
  // Each waiter sleeps on a word in its own frame.
  return KnownLock{LockKind::condition};
}

}  // namespace

std::optional<KnownLock> recognise_lock(const Profile& profile, StackId stack, const Futex& futex) {
  const FutexWait& wait = futex.wait;
  const KnownLock glibc_mutex{LockKind::mutex, wait.address, true};
  const SleepReader reader(profile, stack);
  // Some of the functions that wait for a mutex have no names in a stripped library.
  if (!reader.sleep) return futex.had_owner ? std::optional(glibc_mutex) : std::nullopt;
  switch (*reader.sleep) {
    case Sleep::in_mutex:
      return reader.is_musl ? lock_of_musl(*reader.sleep, wait) : glibc_mutex;
    case Sleep::in_read_write_lock:
      if (reader.is_musl) return lock_of_musl(*reader.sleep, wait);
      return KnownLock{LockKind::read_write_lock, start_of_glibc_read_write_lock(wait)};
    case Sleep::in_condition:
      if (reader.is_musl) return lock_of_musl(*reader.sleep, wait);
      // Once woken, it takes the mutex again.
      if (wait.call != FutexWait::Call::with_bits)
        return wait.suits_a_mutex() ? std::optional(glibc_mutex) : std::nullopt;
      // Waiters take turns between two adjacent words, whose offset differs between versions.
      return KnownLock{LockKind::condition, wait.address & ~uint64_t{7}};
    case Sleep::in_library_lock:
    case Sleep::in_rust_mutex:
      return KnownLock{LockKind::mutex, wait.address};
    case Sleep::in_rust_read:
      return KnownLock{LockKind::read_write_lock, wait.address};
    case Sleep::in_rust_write:
      return KnownLock{LockKind::read_write_lock, wait.address - 4};
    case Sleep::in_rust_condition:
      return KnownLock{LockKind::condition, wait.address};
  }
  return std::nullopt;
}

}  // namespace tally
