#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace tally {

// What a program says of the code that it generates: lines of "START SIZE NAME" with hexadecimal
// numbers, in the order of their writing. Other lines are passed over, since the program may have
// died while writing one.
class PerfMap {
public:
  void add_lines(std::string_view text);
  // One with no size or no name is passed over.
  void add_function(uint64_t start, uint64_t size, std::string_view name);
  size_t line_count() const { return lines_.size(); }

  // The function that the last line for `address` gives. If lines from `first_in_doubt` on may have
  // been written after the code ran, its name also has those that they replaced: "new or old".
  std::optional<Function> function_at(uint64_t address, size_t first_in_doubt = SIZE_MAX) const;

private:
  struct Piece {
    uint64_t end = 0;
    size_t line = 0;
  };
  using Pieces = std::map<uint64_t, Piece>;  // disjoint, by their starts
  struct Line {
    uint64_t start = 0;
    uint64_t size = 0;
    std::string name;
    Pieces replaced;
  };

  void add(Line line);
  static const Piece* piece_at(const Pieces& pieces, uint64_t address);

  std::vector<Line> lines_;
  Pieces current_;
};

// Follows /tmp/perf-PID.map as it grows. A file that was last written before `since`, in seconds
// since the epoch, is that of another process with the same number.
class PerfMapFile {
public:
  PerfMapFile(uint32_t pid, int64_t since);

  // Returns when the file was last written, in nanoseconds since the epoch; nothing if there is no
  // file. Only once the process has ended is a line without its line feed taken as whole.
  std::optional<int64_t> read_more(bool has_ended);
  const PerfMap& map() const { return map_; }

private:
  std::string path_;
  int64_t since_;
  uint64_t done_ = 0;
  std::string last_bytes_;  // of those that are done, to notice a file that was written anew
  PerfMap map_;
};

// Names the locations of a module of generated code that have no function yet.
void name_generated_code(Profile& profile, ModuleId module, const PerfMap& map);

}  // namespace tally
