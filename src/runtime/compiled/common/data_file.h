#pragma once

// Files written as a program ends. Nothing here uses the program's allocator or its streams.

#include <cstddef>

namespace tally::compiled {

// Prints "tally: MESSAGE" on standard error.
[[gnu::format(printf, 1, 2)]] void say(const char* format, ...);

// Zeroed memory that is empty if there was none to be had.
class Pages {
public:
  explicit Pages(size_t size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  char* data() const { return data_; }
  size_t size() const { return data_ != nullptr ? size_ : 0; }

private:
  char* data_;
  size_t size_;
};

// The functions below return false and leave the cause in errno.

// Writes the whole file or, whatever happens, leaves what was there.
bool replace_file(const char* path, const char* bytes, size_t size);

// Writes a new file. The "XXXXXX" before the last `suffix_size` characters of `pattern` is filled
// in.
bool write_unique_file(char* pattern, int suffix_size, const char* bytes, size_t size);

// What a file holds, and the sole right to replace it among all who take this lock.
class LockedFile {
public:
  // A file that is missing is created empty, and removed again unless it has been replaced.
  explicit LockedFile(const char* path);
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile();

  int error() const { return error_; }
  const char* data() const { return data_; }
  size_t size() const { return size_; }

private:
  bool is_still_named() const;

  const char* path_;
  int descriptor_ = -1;
  int error_ = 0;
  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tally::compiled
