#include "symbols/lines/source_peek.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.h"
#include "symbols/source_files.h"

namespace tally {

std::string_view SourcePeek::whole_line(uint32_t file, uint32_t line) {
  const auto [known, is_new] = texts_.try_emplace(file);
  Text& text = known->second;
  const auto path = is_new ? paths_.find(file) : paths_.end();
  if (path != paths_.end()) {
    text.bytes = find_source({path->second}).text;
    LineReader reader(path->second, text.bytes);
    while (const auto next = reader.next()) text.lines.push_back(*next);
  }
  return line - 1 < text.lines.size() ? text.lines[line - 1] : "";
}

// After an edit, some position soon falls on a blank or past the end of its line. Only the former
// is usual in Fortran, whose positions are at the ends of statements.
bool SourcePeek::fits(const std::vector<Step>& steps) {
  const uint32_t file = steps.front().point.file;
  const bool may_be_blank = is_fortran(file);
  SourcePoint last;
  return std::ranges::all_of(steps, [&](const Step& step) {
    const SourcePoint& point = step.point;
    if (point == std::exchange(last, point) || point.file != file || point.line == 0) return true;
    const std::string_view line = whole_line(file, point.line);
    if (line.empty() || point.column == 0) return !line.empty();
    if (may_be_blank) return point.column <= line.size() + 1;
    return point.column <= line.size() && line[point.column - 1] != ' ';
  });
}

bool SourcePeek::is_fortran(uint32_t file) const {
  const auto path = paths_.find(file);
  const size_t dot = path != paths_.end() ? path->second.rfind('.') : std::string::npos;
  return dot != std::string::npos && std::tolower(path->second[dot + 1]) == 'f';
}

bool SourcePeek::is_rust(uint32_t file) const {
  const auto path = paths_.find(file);
  return path != paths_.end() && path->second.ends_with(".rs");
}

std::string_view SourcePeek::at(const SourcePoint& point) {
  const std::string_view line = whole_line(point.file, point.line);
  return line.substr(std::min<size_t>(point.column - 1, line.size()));
}

std::string_view SourcePeek::code(uint32_t file, uint32_t line) {
  std::string_view text = trim(whole_line(file, line));
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || (rest.starts_with("/*") && rest.find("*/") >= rest.size() - 2)) {
      return trim(text.substr(0, at));
    }
    if (rest.front() != '"' && rest.front() != '\'') continue;
    for (++at; at < text.size() && text[at] != rest.front(); ++at) at += text[at] == '\\' ? 1 : 0;
  }
  return text;
}

uint32_t SourcePeek::first_line_of_condition(uint32_t file, uint32_t line) {
  while (const uint32_t above = previous_line(file, line)) {
    const std::string_view text = code(file, above);
    if (!opens_with_logic(code(file, line)) && !text.ends_with("&&") && !text.ends_with("||"))
      break;
    line = above;
  }
  return line;
}

uint32_t SourcePeek::nearest_line(uint32_t file, uint32_t line, int direction) {
  constexpr int farthest = 8;
  for (int distance = 0; distance < farthest && line != 0; ++distance) {
    line += direction;
    const std::string_view text = code(file, line);
    const std::string_view whole = whole_line(file, line);
    const bool borders_comment =
        (whole.find("/*") == whole.npos) != (whole.find("*/") == whole.npos);
    // What lies beyond these may not have been compiled.
    if (text.starts_with('#') || borders_comment) break;
    if (!text.empty()) return line;
  }
  return 0;
}

}  // namespace tally
