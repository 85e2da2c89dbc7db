#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "freestanding/file.h"

namespace tally::profiler {

using namespace freestanding;

// A CPU profile that is complete at every moment, so that an exec, a crash or _exit loses nothing.
// The file is mapped. Records grow from its start and text from its end, and blank lines lie
// between them. What cannot be mapped, such as a pipe, is kept in memory and written at the end.
class ProfileFile {
public:
  // These return 0, or minus the error number.
  int64_t open(std::string_view path, uint64_t microseconds_per_sample);
  int64_t flush();
  int64_t close();

  bool is_open() const { return image_ != nullptr; }
  size_t used() const { return records_end_ + trailer_size + (capacity_ - text_start_); }

  // These drop what there is no memory for.
  void add_sample(std::span<const uint64_t> stack, uint64_t count);
  void add_line(std::string_view line);

  // In the child of a fork, which does not have the mapping.
  void abandon() { image_ = nullptr; }

private:
  static constexpr size_t trailer_size = 3 * sizeof(uint64_t);

  uint64_t* word_at(size_t offset) const { return reinterpret_cast<uint64_t*>(image_ + offset); }
  bool make_room(size_t size);
  bool resize(size_t capacity);
  int64_t publish();
  int64_t replace_file();
  void release();

  LongText path_;
  FileReplacer replacer_;
  bool is_replaceable_ = false;  // it is a plain file in a folder that can be written
  bool is_live_ = false;         // the image is the file
  char* image_ = nullptr;
  size_t capacity_ = 0;
  size_t records_end_ = 0;
  size_t text_start_ = 0;
  uint32_t recent_records_[1 << 15] = {};  // offsets in words, by the hash of their stacks
};

}  // namespace tally::profiler
