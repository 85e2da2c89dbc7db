#pragma once

// What the library has in place of the C++ library. All of it is safe in a signal handler, and
// none of it is a cancellation point.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tally::profiler {

// Text of bounded length. What does not fit is dropped.
class Text {
public:
  Text& operator<<(std::string_view text) {
    const size_t size = std::min(text.size(), sizeof letters_ - 1 - size_);
    std::copy_n(text.data(), size, letters_ + size_);
    letters_[size_ += size] = '\0';
    return *this;
  }
  Text& operator<<(uint64_t number) { return add_digits(number, 10, 1); }
  Text& hex(uint64_t number, size_t width) { return add_digits(number, 16, width); }

  Text& clear() {
    letters_[size_ = 0] = '\0';
    return *this;
  }
  std::string_view view() const { return {letters_, size_}; }
  const char* c_str() const { return letters_; }

private:
  Text& add_digits(uint64_t number, unsigned base, size_t width) {
    char digits[20];
    char* const end = digits + sizeof digits;
    char* first = end;
    for (; number != 0 || first > end - width; number /= base) {
      *--first = "0123456789abcdef"[number % base];
    }
    return *this << std::string_view(first, static_cast<size_t>(end - first));
  }

  char letters_[PATH_MAX + 256] = {};
  size_t size_ = 0;
};

inline bool write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const long size = syscall(SYS_write, descriptor, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) return false;
    if (size > 0) bytes.remove_prefix(static_cast<size_t>(size));
  }
  return true;
}

// A file that is open for a moment. None stays open, since the program may close any descriptor.
class OpenFile {
public:
  OpenFile(const char* path, int flags)
      : number_(static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666))) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (number_ >= 0) syscall(SYS_close, number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  long read_at(uint64_t offset, void* bytes, size_t size) const {
    return syscall(SYS_pread64, number_, bytes, size, offset);
  }

private:
  int number_;
};

// Zeroed memory, or null.
template <typename T>
T* allocate(size_t count) {
  void* memory =
      mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<T*>(memory);
}

}  // namespace tally::profiler
