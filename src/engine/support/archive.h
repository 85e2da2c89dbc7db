#pragma once

// Carries a part of the engine's state to another process, through an extent of the session. Each
// module names its state once, in a function that serves for measuring, saving and restoring.

#include <sys/mman.h>

#include <cstring>
#include <type_traits>
#include <utility>

#include "engine/support/system.h"

namespace tally::engine {

class Archive {
public:
  enum class Job : uint8_t { measure, save, restore };

  // The extent is mapped at `start`, and its first `header_size` bytes are the caller's. To
  // restore, it is also at `file_offset` of `file`, if that is open.
  Archive(Job job, uint8_t* start, size_t header_size, int file = -1, uint64_t file_offset = 0)
      : job_(job),
        start_(start),
        next_value_(header_size),
        file_(file),
        file_offset_(file_offset) {}

  bool restores() const { return job_ == Job::restore; }
  size_t size() const { return next_page_; }

  template <typename... Parts>
  void keep(Parts&... parts) {
    (keep_one(parts), ...);
  }
  // Memory that is mapped, and begins a page. It is restored as a private mapping of the extent, so
  // that only what is touched costs anything.
  void keep_pages(void* memory, size_t size, int protection = PROT_READ | PROT_WRITE);
  // The same, but a large stretch is copied, so that it gets huge pages.
  void keep_code(void* code, size_t size);

private:
  template <typename Part>
  void keep_one(Part& part) {
    if constexpr (requires { part.keep_in(*this); }) {
      part.keep_in(*this);
    } else {
      static_assert(std::is_trivially_copyable_v<Part>);
      if (next_value_ + sizeof part > page_size) die("the engine has too much state to save");
      copy(&part, std::exchange(next_value_, next_value_ + sizeof part), sizeof part);
    }
  }
  void copy(void* memory, size_t offset, size_t size) const;
  size_t take_pages(size_t size);

  const Job job_;
  uint8_t* const start_;
  size_t next_value_;  // all within the first page
  size_t next_page_ = page_size;
  const int file_;
  const uint64_t file_offset_;
};

}  // namespace tally::engine
