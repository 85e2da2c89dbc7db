#include "compat/lprof/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

constexpr size_t tab_width = 8;

std::string listing_prefix(uint32_t line, uint64_t count, bool marks_unexecuted) {
  if (!marks_unexecuted) return fmt::format("{} [{}]", count, line);
  return fmt::format("{}[{}]", count == 0 ? "[U] " : "", line);
}

std::string printable_with_tabs(std::string_view line) {
  std::string text;
  for (const std::string_view piece : split(line, '\t')) text += printable(piece) + '\t';
  if (!text.empty()) text.pop_back();
  return text;
}

// Compilers take a lone carriage return for the end of a line.
void end_lines_as_compilers_do(std::string& source) {
  for (size_t at = 0; (at = source.find('\r', at)) != std::string::npos; ++at) {
    if (source[at + 1] != '\n') source[at] = '\n';
  }
}

std::string summary_row(size_t executed, size_t lines, std::string_view name) {
  double percent =
      lines == 0 ? 0 : 100.0 * static_cast<double>(executed) / static_cast<double>(lines);
  if (executed < lines) percent = std::min(percent, 99.9);  // 100.0 means all
  return fmt::format("{:7.1f} {:8} {:8}  {}\n", percent, executed, lines, printable(name));
}

}  // namespace

std::string lprof_listing(const LineExecutions& lines, std::string source, bool marks_unexecuted) {
  // The text starts at a tab stop, so that its own tabs line up as they do in an editor.
  size_t width = 0;
  for (const auto& [line, count] : lines) {
    width = std::max(width, listing_prefix(line, count, marks_unexecuted).size());
  }
  width += tab_width - 1 - width % tab_width;

  std::string listing;
  const auto add_line = [&](std::string_view prefix, std::string_view text) {
    if (!prefix.empty() || !text.empty()) listing += fmt::format("{:>{}}", prefix, width);
    listing += text.empty() ? "\n" : ' ' + printable_with_tabs(text) + '\n';
  };
  auto next = lines.begin();
  const auto take_prefix = [&] {
    const auto [line, count] = *next++;
    return listing_prefix(line, count, marks_unexecuted);
  };
  end_lines_as_compilers_do(source);
  LineReader reader("source", source);
  while (const auto text = reader.next()) {
    const bool is_counted = next != lines.end() && next->first == reader.line_number();
    add_line(is_counted ? take_prefix() : "", *text);
  }
  while (next != lines.end()) add_line(take_prefix(), "");
  return listing;
}

std::string lprof_summary(const std::vector<FileCoverage>& files) {
  std::map<std::string_view, size_t> namesakes;
  for (const FileCoverage& file : files) {
    for (const FunctionCoverage& function : file.functions) ++namesakes[function.name];
  }
  std::string text = "percent    lines    total  function\ncovered  covered    lines  name\n\n";
  size_t executed = 0;
  size_t lines = 0;
  for (const FileCoverage& file : files) {
    for (const FunctionCoverage& function : file.functions) {
      std::string name = function.name;
      if (namesakes[name] > 1) name = demangle(function.symbol);
      if (namesakes[function.name] > 1 && name == function.symbol) {
        name += fmt::format(" ({})", base_name(file.source.path));
      }
      text += summary_row(function.executed, function.lines, name);
    }
    executed += executed_lines(file.lines);
    lines += file.lines.size();
  }
  return text + '\n' + summary_row(executed, lines, "TOTAL");
}

}  // namespace tally
