#include "engine/support/system.h"

#include <algorithm>

#include <linux/futex.h>

namespace tally::engine {
Footprint footprint;
bool addresses_are_scarce;

namespace {

constexpr uint64_t engine_area_size = uint64_t{1} << 39;
std::atomic<uint64_t> engine_area_used;

enum LockState : uint32_t { unlocked, locked, contended };
std::atomic<uint32_t> lock_state;

uint8_t* map_counted(size_t size, uint64_t preferred_address) {
  footprint.add(static_cast<int64_t>(size));
  auto* const memory = map_pages<uint8_t>(size, preferred_address);
  if (memory == nullptr) {
    footprint.add(-static_cast<int64_t>(size));
    return nullptr;
  }
  system_call(SYS_madvise, memory, size, MADV_DONTDUMP);
  return memory;
}

}  // namespace

void die(const char* what, const char* detail) {
  Text line;
  line << "tally: " << what << detail << "\n";
  write_fully(2, line.view());
  system_call(SYS_exit_group, 125);
  __builtin_unreachable();
}

void die_for_want_of_addresses() { die("the engine is out of address space (see ulimit -H -v)"); }

uint64_t next_engine_address(size_t size) {
  return quiet_addresses +
         engine_area_used.fetch_add(align_up(size, huge_page_size)) % engine_area_size;
}

bool is_engine_address(uint64_t address) {
  // Address randomisation can put the program's mappings at the far end of the area.
  return address - quiet_addresses < std::min(engine_area_used.load(), engine_area_size) ||
         (address_of(engine_start) <= address && address < address_of(engine_end));
}

uint8_t* try_reserve(size_t size) { return map_counted(size, next_engine_address(size)); }

uint8_t* set_addresses_aside(size_t size) {
  // Sanitizers would object to these addresses, but they cannot run under such a limit.
  static constinit std::atomic<uint64_t> next = 0x1000'0000'0000;
  return pointer(next.fetch_add(align_up(size, huge_page_size)));
}

bool map_part(void* start, size_t size) {
  uint8_t* const memory = map_counted(size, address_of(start));
  if (memory != nullptr && memory != start) release(memory, size);
  return memory == start;
}

uint8_t* reserve(size_t size) {
  uint8_t* memory = try_reserve(size);
  if (memory == nullptr) die_for_want_of_addresses();
  return memory;
}

void release(void* memory, size_t size) {
  system_call(SYS_munmap, memory, size);
  footprint.add(-static_cast<int64_t>(size));
}

void shed_pages_after(const void* end) {
  const uint64_t start = align_up(address_of(end), page_size);
  system_call(SYS_madvise, start, align_up(start, huge_page_size) - start, MADV_DONTNEED);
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
