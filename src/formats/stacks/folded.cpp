#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <unordered_map>

#include "analysis/context_tree.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/stacks/stack_export.h"
#include "formats/stacks/stack_formats.h"
#include "formats/stacks/stack_importer.h"

namespace tally {
namespace {

struct FoldedLine {
  std::string_view stack;
  uint64_t count = 0;
  bool is_rounded = false;
};

std::optional<FoldedLine> parse_folded_line(std::string_view line) {
  const size_t space = line.find_last_of(" \t");
  if (space == std::string_view::npos) return std::nullopt;
  const std::string_view stack = trim(line.substr(0, space));
  const std::string_view number = line.substr(space + 1);
  if (const auto count = parse_unsigned(number)) return FoldedLine{stack, *count};
  double count = -1;
  const auto end = std::from_chars(number.begin(), number.end(), count, std::chars_format::fixed);
  if (end.ptr != number.end() || !(count >= 0 && count < 1e18)) return std::nullopt;
  return FoldedLine{stack, static_cast<uint64_t>(std::llround(count)), count != std::floor(count)};
}

// The next line that is neither blank nor a comment.
std::optional<std::string_view> next_folded_line(LineReader& lines) {
  while (const auto line = lines.next()) {
    const std::string_view text = trim(*line);
    if (!text.empty() && !text.starts_with("# ") && text != "#") return text;
  }
  return std::nullopt;
}

std::string folded_name(const Function& function) {
  std::string name = printable(function.name);
  std::ranges::replace(name, ';', ':');
  return name;
}

// Flame graph tools call their unit samples, so those are given where they say the same as the
// time.
size_t folded_event(const Profile& profile, const ExportOptions& options) {
  if (options.event >= profile.events.size()) fail("this profile has no costs to export");
  const bool is_plain_time = !options.event_is_chosen && profile.events.size() == 2 &&
                             profile.events[options.event].name == "cpu_time";
  return is_plain_time ? profile.find_event("samples").value_or(options.event) : options.event;
}

}  // namespace

bool is_folded(std::string_view bytes) {
  LineReader lines("", bytes);
  size_t seen = 0;
  for (; const auto line = next_folded_line(lines); ++seen) {
    if (line->find('\0') != std::string_view::npos || !parse_folded_line(*line)) return false;
    if (line->find(';') != std::string_view::npos || seen == 100) return true;
  }
  return seen > 0;
}

Profile read_folded(std::string_view name, std::string_view bytes) {
  StackImporter importer(name, "folded");
  importer.profile().events = {{"samples", "count", Accuracy::sampled}};
  std::unordered_map<std::string_view, LocationId> locations;
  bool was_rounded = false;
  for (LineReader lines(name, bytes); const auto line = next_folded_line(lines);) {
    if (line->find('\r') != std::string_view::npos) lines.fail("lines must end in LF or CRLF");
    const auto parsed = parse_folded_line(*line);
    if (!parsed) lines.fail("expected frames, a space and a count");
    std::vector<LocationId> frames;
    for (const std::string_view frame : split(parsed->stack, ';')) {
      if (frame.empty()) continue;
      LocationId& location = locations[frame];
      if (!location) location = importer.location({}, 0, std::array{StackImporter::Line{frame}});
      frames.push_back(location);
    }
    std::ranges::reverse(frames);
    importer.add(frames, {&parsed->count, 1});
    was_rounded |= parsed->is_rounded;
  }
  if (was_rounded) importer.note("counts with fractions were rounded");
  return importer.finish();
}

std::string write_folded(const Profile& original, const ExportOptions& options) {
  const size_t event = folded_event(original, options);
  const WithStacks stacks(original, {event});
  const Profile& profile = stacks.profile();
  const ContextTree tree(profile);
  std::vector<std::string> names;
  for (const Function& function : profile.functions) names.push_back(folded_name(function));

  std::map<std::string, uint64_t> counts;  // overloads share a name, and so a line
  for (uint32_t leaf = 1; leaf < tree.nodes.size(); ++leaf) {
    if (tree.self[leaf][event] == 0) continue;
    std::vector<FunctionId> path;
    for (uint32_t node = leaf; node != 0; node = tree.nodes[node].parent) {
      path.push_back(tree.nodes[node].function);
    }
    std::string stack = names[path.back().index];
    for (size_t depth = path.size() - 1; depth > 0; --depth) {
      (stack += ';') += names[path[depth - 1].index];
    }
    counts[stack] += tree.self[leaf][event];
  }
  std::string text;
  for (const auto& [stack, count] : counts) text += fmt::format("{} {}\n", stack, count);
  return text;
}

}  // namespace tally
