#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tally {

// Memory of a process, as a rule its code, and the part of a file that it shows.
struct MappedCode {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  std::string path;
  uint64_t inode = 0;    // 0 if unknown
  std::string build_id;  // empty if unknown
  bool is_executable = true;
  bool is_deleted = false;  // another file may have taken the path

  bool is_file() const;
};

// A line in the form of /proc/PID/maps. Nothing for other text.
std::optional<MappedCode> parse_mapping(std::string_view line);

// The kernel marks the path of a file that has been deleted or replaced.
std::string_view without_deleted_mark(std::string_view path);

}  // namespace tally
