#pragma once

// The little that the engine needs of a C library.

#include <sys/syscall.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace tally::engine {

constexpr uint64_t page_size = 4096;
constexpr uint64_t huge_page_size = 2 << 20;
constexpr uint64_t align_down(uint64_t value, uint64_t unit) { return value & ~(unit - 1); }
constexpr uint64_t align_up(uint64_t value, uint64_t unit) {
  return align_down(value + unit - 1, unit);
}

template <typename T = uint8_t>
T* pointer(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline uint64_t address_of(const volatile void* object) {
  return reinterpret_cast<uint64_t>(object);
}

inline uint64_t as_argument(uint64_t value) { return value; }
inline uint64_t as_argument(const volatile void* object) { return address_of(object); }

// Returns the result, or minus the error number.
template <typename... Arguments>
int64_t system_call(int64_t number, Arguments... arguments) {
  const uint64_t values[6] = {as_argument(arguments)...};
  register uint64_t fourth asm("r10") = values[3];
  register uint64_t fifth asm("r8") = values[4];
  register uint64_t sixth asm("r9") = values[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(values[0]), "S"(values[1]), "d"(values[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

constexpr bool is_error(int64_t result) { return result < 0 && result > -4096; }

// Prints one line on stderr and ends the process with status 125.
[[noreturn]] void die(const char* what, const char* detail = "");

// Where the engine's next mapping of this size should go: far from the program's own, so that
// those stay within reach of the code cache.
uint64_t next_engine_address(size_t size);
// Zeroed memory that costs nothing until it is touched. Null if there is no address space left.
uint8_t* try_reserve(size_t size);
uint8_t* reserve(size_t size);
void release(void* memory, size_t size);

// How much address space the engine has, which the program's limits should not count.
struct Footprint {
  std::atomic<uint64_t> mapped;
  std::atomic<uint64_t> shared;  // part of that
  void (*changed)();

  void add(int64_t mapped_bytes, int64_t shared_bytes = 0) {
    mapped += mapped_bytes;
    shared += shared_bytes;
    if (changed != nullptr) changed();
  }
};
extern Footprint footprint;

// Copies a string, cut to fit.
void copy_text(char* to, size_t capacity, const char* from);
bool same_text(const char* first, const char* second);
// What follows the prefix, or null.
const char* after_prefix(const char* text, const char* prefix);

// A short string built from pieces.
class Text {
public:
  Text& operator<<(const char* piece);
  Text& operator<<(uint64_t number);
  const char* c_str() const { return buffer_; }
  size_t size() const { return size_; }

private:
  char buffer_[256] = {};
  size_t size_ = 0;
};

// Guards everything that the threads of a process share. Signal handlers never take it.
class EngineLock {
public:
  EngineLock();
  EngineLock(const EngineLock&) = delete;
  EngineLock& operator=(const EngineLock&) = delete;
  ~EngineLock();
};

}  // namespace tally::engine
