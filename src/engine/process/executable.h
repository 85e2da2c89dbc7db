#pragma once

#include "engine/support/session_link.h"

namespace tally::engine {

// What the kernel would load for a path, found by following "#!" lines.
class Executable {
public:
  explicit Executable(const char* path);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  recording::Obstacle obstacle() const { return obstacle_; }
  int error() const { return error_; }
  // Open, and kept across an exec.
  int file() const { return file_; }

  // The words that scripts put before the path of the first one; none for a binary.
  size_t word_count() const { return word_count_; }
  const char* word(size_t index) const { return words_[word_count_ - 1 - index]; }

private:
  static constexpr size_t deepest_script = 5;
  static constexpr size_t line_size = 256;

  recording::Obstacle open(const char* path);
  recording::Obstacle check_binary(const char* start) const;
  const char* read_interpreter(char* line);

  recording::Obstacle obstacle_ = recording::Obstacle::none;
  int error_ = 0;
  int file_ = -1;
  char lines_[deepest_script][line_size + 1] = {};
  const char* words_[2 * deepest_script] = {};  // last first
  size_t word_count_ = 0;
};

}  // namespace tally::engine
