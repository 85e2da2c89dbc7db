#include "engine/support/system.h"

#include <linux/futex.h>

namespace tally::engine {
Footprint footprint;

namespace {

constexpr uint64_t engine_area_size = uint64_t{1} << 39;
std::atomic<uint64_t> engine_area_used;

enum LockState : uint32_t { unlocked, locked, contended };
std::atomic<uint32_t> lock_state;

}  // namespace

void die(const char* what, const char* detail) {
  Text line;
  line << "tally: " << what << detail << "\n";
  write_fully(2, line.view());
  system_call(SYS_exit_group, 125);
  __builtin_unreachable();
}

uint64_t next_engine_address(size_t size) {
  return quiet_addresses +
         engine_area_used.fetch_add(align_up(size, huge_page_size)) % engine_area_size;
}

uint8_t* try_reserve(size_t size) {
  footprint.add(static_cast<int64_t>(size));
  auto* const memory = map_pages<uint8_t>(size, next_engine_address(size));
  if (memory == nullptr) {
    footprint.add(-static_cast<int64_t>(size));
    return nullptr;
  }
  system_call(SYS_madvise, memory, size, MADV_DONTDUMP);
  return memory;
}

uint8_t* reserve(size_t size) {
  uint8_t* memory = try_reserve(size);
  if (memory == nullptr) die("the engine is out of address space (see ulimit -v)");
  return memory;
}

void release(void* memory, size_t size) {
  system_call(SYS_munmap, memory, size);
  footprint.add(-static_cast<int64_t>(size));
}

EngineLock::EngineLock() {
  uint32_t expected = unlocked;
  if (lock_state.compare_exchange_strong(expected, locked)) return;
  while (lock_state.exchange(contended) != unlocked) {
    system_call(SYS_futex, &lock_state, FUTEX_WAIT_PRIVATE, contended, 0);
  }
}

EngineLock::~EngineLock() {
  if (lock_state.exchange(unlocked) == contended) {
    system_call(SYS_futex, &lock_state, FUTEX_WAKE_PRIVATE, 1);
  }
}

}  // namespace tally::engine
