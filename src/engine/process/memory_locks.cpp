#include "engine/process/memory_locks.h"

#include <sys/resource.h>

#include "engine/support/system.h"
#include "freestanding/own_mappings.h"

namespace tally::engine {
namespace {

std::atomic<uint64_t> future_flags;

bool holds(std::string_view line, std::string_view part) {
  return std::search(line.begin(), line.end(), part.begin(), part.end()) != line.end();
}

// Calls `visit` with the start and size of each.
template <typename Visit>
void for_each_program_mapping(Visit visit) {
  uint64_t start = 0;
  uint64_t size = 0;
  OpenFile("/proc/thread-self/smaps").for_each_line([&](const Text& text) {
    const std::string_view line = text.view();
    if (line.starts_with("VmFlags:")) {
      // The engine's areas are neither reserved nor dumped, wherever the kernel has put them.
      if (size != 0 && !(holds(line, " nr") && holds(line, " dd"))) visit(start, size);
    } else if (line[0] < 'A' || line[0] > 'Z') {
      const OwnMapping mapping(text.c_str());
      start = mapping.start;
      size = holds(line, "/memfd:tally-") || is_engine_address(start) ? 0 : mapping.end - start;
    }
  });
}

// The kernel decides, since it knows who is privileged.
int64_t check_right_to_lock(uint64_t size) {
  rlimit limit{};
  system_call(SYS_getrlimit, RLIMIT_MEMLOCK, &limit);
  if (size <= limit.rlim_cur) return system_call(SYS_mlock, 0, 0);
  uint8_t* const trial = try_reserve(size);
  if (trial == nullptr) return -ENOMEM;
  const int64_t result = system_call(SYS_mlock2, trial, size, MLOCK_ONFAULT);
  release(trial, size);
  return result;
}

// Like mlockall, it ignores what cannot be filled.
int64_t lock_range(uint64_t start, uint64_t size, uint64_t flags) {
  const int64_t result = system_call(SYS_mlock2, start, size, MLOCK_ONFAULT);
  if (result == 0 && (flags & MCL_ONFAULT) == 0) system_call(SYS_mlock, start, size);
  return result;
}

}  // namespace

int64_t emulate_mlockall(uint64_t flags) {
  constexpr uint64_t known_flags = MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT;
  if ((flags & ~known_flags) != 0 || (flags & (MCL_CURRENT | MCL_FUTURE)) == 0) return -EINVAL;
  const bool locks_current = (flags & MCL_CURRENT) != 0;
  const EngineLock lock;
  uint64_t total = 0;
  if (locks_current)
    for_each_program_mapping([&](uint64_t /*start*/, uint64_t size) { total += size; });
  if (const int64_t refusal = check_right_to_lock(total)) return refusal;
  future_flags = (flags & MCL_FUTURE) != 0 ? flags : 0;
  if (locks_current)
    for_each_program_mapping(
        [&](uint64_t start, uint64_t size) { lock_range(start, size, flags); });
  return 0;
}

void stop_locking_new_memory() { future_flags = 0; }

bool locks_new_memory() { return future_flags != 0; }

bool lock_new_memory(uint64_t start, uint64_t end) {
  return !locks_new_memory() || start >= end || lock_range(start, end - start, future_flags) == 0;
}

}  // namespace tally::engine
