#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/lines/steps.h"

namespace tally {

inline bool opens_with_logic(std::string_view text) {
  return text.starts_with("&&") || text.starts_with("||");
}

// A glance at the source of a unit. A file that cannot be read has only empty lines.
class SourcePeek {
public:
  explicit SourcePeek(const std::map<uint32_t, std::string>& paths) : paths_(paths) {}

  // Whether the text can be what these steps of one function were compiled from.
  bool fits(const std::vector<Step>& steps);
  bool is_fortran(uint32_t file) const;
  bool is_rust(uint32_t file) const;
  // The text from `point` to the end of its line.
  std::string_view at(const SourcePoint& point);
  // A whole line, without white space and C comments at its ends.
  std::string_view code(uint32_t file, uint32_t line);
  // The nearest line after or before this one that has code; 0 if none is near.
  uint32_t next_line(uint32_t file, uint32_t line) { return nearest_line(file, line, 1); }
  uint32_t previous_line(uint32_t file, uint32_t line) { return nearest_line(file, line, -1); }
  // Goes up for as long as && or || joins a line to the one above.
  uint32_t first_line_of_condition(uint32_t file, uint32_t line);

private:
  struct Text {
    std::string bytes;
    std::vector<std::string_view> lines;
  };

  std::string_view whole_line(uint32_t file, uint32_t line);
  uint32_t nearest_line(uint32_t file, uint32_t line, int direction);

  const std::map<uint32_t, std::string>& paths_;
  std::map<uint32_t, Text> texts_;
};

}  // namespace tally
