#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace tally {

// Owns a file descriptor; -1 is none.
class Descriptor {
public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

private:
  int number_;
};

// Throws if it cannot be opened.
Descriptor open_to_read(const std::string& path);

// `start`, then everything up to the end of the file or pipe. `name` is for messages.
std::string read_all(int descriptor, std::string_view name, std::string_view start = {});
// The next bytes; fewer only at the end.
std::string read_next(int descriptor, size_t size, std::string_view name);
// Those that are there of the bytes between two offsets.
std::string bytes_between(const Descriptor& file, uint64_t start, uint64_t end);
void write_all(int descriptor, std::string_view bytes, std::string_view name);

std::string read_file(const std::string& path);

// Writes the whole file or, whatever happens, leaves what was there. A device or pipe is written
// in place, and a symbolic link is followed.
void write_file(const std::string& path, std::string_view bytes);

// As write_file, but an empty path or "-" is standard output.
void write_output(const std::string& path, std::string_view bytes);

// Throws now what write_file would throw for want of a folder or of permission.
void check_writable(const std::string& path);

}  // namespace tally
