#include "analysis/coverage.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "analysis/lookup.h"

namespace tally {
namespace {

struct FunctionLines {
  FunctionCoverage coverage;
  std::map<std::string_view, LineExecutions> files;
};

// By the path of the file and the symbol.
using FunctionsBySource = std::map<std::pair<std::string_view, std::string_view>, FunctionLines>;

// A counted run also has the lines of system libraries, whose sources nobody has.
bool is_of_interest(const Profile& profile, const LineCount& row) {
  if (!row.file || row.line == 0) return false;
  if (!row.function) return true;
  const Function& function = profile.functions[row.function];
  const std::string_view module = path_of(profile, function.module);
  const bool is_system_library = module.starts_with("/usr/lib") || module.starts_with("/lib");
  return !is_system_library || (function.file && profile.files[function.file].hash != 0);
}

std::vector<uint64_t> calls_by_function(const Profile& profile) {
  std::vector<uint64_t> calls(profile.functions.size());
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const Arc& arc = profile.arcs.key(row);
    if (const FunctionId id = function_at(profile, arc.callee)) calls[id.index] += arc.calls;
  }
  return calls;
}

FunctionsBySource lines_by_function(const Profile& profile) {
  std::vector<uint64_t> calls = calls_by_function(profile);
  FunctionsBySource functions;
  for (const LineCount& row : profile.line_counts) {
    if (!row.function || !is_of_interest(profile, row)) continue;
    const Function& function = profile.functions[row.function];
    const std::string& symbol = function.symbol.empty() ? function.name : function.symbol;
    const FileId home = function.file ? function.file : row.file;
    FunctionLines& lines = functions[{path_of(profile, home), symbol}];
    if (lines.files.empty()) {
      lines.coverage = {function.name, symbol, function.line != 0 ? function.line : row.line};
    }
    lines.coverage.calls += std::exchange(calls[row.function.index], 0);
    lines.files[path_of(profile, row.file)][row.line] += row.count;
  }
  return functions;
}

}  // namespace

size_t executed_lines(const LineExecutions& lines) {
  return std::ranges::count_if(lines, [](const auto& line) { return line.second != 0; });
}

std::vector<FileCoverage> coverage_of(const Profile& profile) {
  std::map<std::string_view, FileCoverage> files;
  for (const LineCount& row : profile.line_counts) {
    if (!is_of_interest(profile, row)) continue;
    FileCoverage& file = files[path_of(profile, row.file)];
    if (file.lines.empty()) file.source = profile.files[row.file];
    if (!file.module && row.function) file.module = profile.functions[row.function].module;
    file.lines[row.line] += row.count;
  }
  for (auto& [key, function] : lines_by_function(profile)) {
    for (const auto& [path, lines] : function.files) {
      function.coverage.lines += lines.size();
      function.coverage.executed += executed_lines(lines);
    }
    const auto home = files.find(key.first);
    if (home != files.end()) home->second.functions.push_back(std::move(function.coverage));
  }
  std::vector<FileCoverage> ordered;
  for (auto& [path, file] : files) {
    std::ranges::stable_sort(file.functions, {}, &FunctionCoverage::line);
    ordered.push_back(std::move(file));
  }
  return ordered;
}

}  // namespace tally
