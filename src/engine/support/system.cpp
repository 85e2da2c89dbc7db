#include "engine/support/system.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include <cstring>

namespace tally::engine {
Footprint footprint;

namespace {

// Below where Linux puts mappings, and in a range that the sanitizers leave to the program.
constexpr uint64_t engine_area = 0x7e80'0000'0000;
constexpr uint64_t engine_area_size = uint64_t{1} << 39;
std::atomic<uint64_t> engine_area_used;

enum LockState : uint32_t { unlocked, locked, contended };
std::atomic<uint32_t> lock_state;

}  // namespace

void die(const char* what, const char* detail) {
  Text line;
  line << "tally: " << what << detail << "\n";
  system_call(SYS_write, 2, line.c_str(), line.size());
  system_call(SYS_exit_group, 125);
  __builtin_unreachable();
}

uint64_t next_engine_address(size_t size) {
  return engine_area +
         engine_area_used.fetch_add(align_up(size, huge_page_size)) % engine_area_size;
}

uint8_t* try_reserve(size_t size) {
  footprint.add(static_cast<int64_t>(size));
  const int64_t address =
      system_call(SYS_mmap, next_engine_address(size), size, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (is_error(address)) {
    footprint.add(-static_cast<int64_t>(size));
    return nullptr;
  }
  system_call(SYS_madvise, address, size, MADV_DONTDUMP);
  return pointer(address);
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

void copy_text(char* to, size_t capacity, const char* from) {
  size_t size = std::strlen(from);
  if (size >= capacity) size = capacity - 1;
  std::memcpy(to, from, size);
  to[size] = '\0';
}

const char* after_prefix(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++text, ++prefix) {
    if (*text != *prefix) return nullptr;
  }
  return text;
}

bool same_text(const char* first, const char* second) {
  const char* rest = after_prefix(first, second);
  return rest != nullptr && *rest == '\0';
}

Text& Text::operator<<(const char* piece) {
  copy_text(buffer_ + size_, sizeof buffer_ - size_, piece);
  size_ = std::strlen(buffer_);
  return *this;
}

Text& Text::operator<<(uint64_t number) {
  char digits[24] = {};
  char* first = digits + sizeof digits - 1;
  do {
    *--first = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number != 0);
  return *this << first;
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
