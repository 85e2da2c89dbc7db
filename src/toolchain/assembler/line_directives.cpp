#include "toolchain/assembler/line_directives.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "symbols/source_files.h"
#include "toolchain/assembler/directives.h"

namespace tally {
namespace {

// Lines of the compiled text that claim to be `size` lines of another file, from `claimed` on.
struct ClaimedLines {
  size_t first = 0;
  size_t claimed = 0;
  size_t size = 0;
};

// By the last part of the other file's name.
using LineClaims = std::map<std::string, std::vector<ClaimedLines>, std::less<>>;

LineClaims read_line_claims(const std::string& path) {
  const std::string text = find_source({path}).text;
  LineClaims claims;
  std::vector<ClaimedLines>* current = nullptr;
  LineReader reader(path, text);
  while (const auto line = reader.next()) {
    if (current != nullptr) ++current->back().size;
    std::string_view rest = trim(*line);
    if (!rest.starts_with('#')) continue;
    rest = trim(rest.substr(1));
    if (rest.starts_with("line")) rest.remove_prefix(4);
    const uint64_t claimed = take_number(rest);
    if (claimed == 0) continue;
    const std::string name = take_string(rest);
    if (!name.empty()) current = &claims[std::string(base_name(name))];
    if (current != nullptr) current->push_back({reader.line_number() + 1, claimed});
  }
  return claims;
}

}  // namespace

void undo_dangling_line_directives(AssemblyUnit& unit) {
  std::map<uint32_t, std::vector<ClaimedLines>> missing;
  for (const auto& [number, path] : unit.files) {
    if (access(path.c_str(), F_OK) != 0) missing[number];
  }
  if (missing.empty()) return;
  LineClaims claims = read_line_claims(unit.main_source);
  for (auto& [number, lines] : missing) lines = claims[std::string(base_name(unit.files[number]))];
  const uint32_t main_file = unit.files.rbegin()->first + 1;
  unit.files[main_file] = unit.main_source;

  const auto restore = [&](SourcePoint& point) {
    const auto file = missing.find(point.file);
    if (file == missing.end()) return;
    const auto claim = std::ranges::find_if(file->second, [&](const ClaimedLines& lines) {
      return point.line - lines.claimed < lines.size;
    });
    if (claim == file->second.end()) return;
    point = {main_file, static_cast<uint32_t>(claim->first + point.line - claim->claimed),
             point.column};
  };
  for (FunctionSteps& function : unit.functions) {
    for (Step& step : function.steps) restore(step.point);
    for (LineMark& mark : function.marks) restore(mark.point);
  }
}

}  // namespace tally
