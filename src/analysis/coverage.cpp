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
    if (!row.function || !row.file || row.line == 0) continue;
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
    if (!row.file || row.line == 0) continue;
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
