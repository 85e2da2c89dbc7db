#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "analysis/row_edits.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/escapes.h"
#include "formats/stacks/stack_formats.h"
#include "formats/stacks/stack_importer.h"
#include "profile/fractions.h"
#include "profile/sum_limit.h"

namespace tally {
namespace {

// "outer;inner 12". A line of only a count is a sample without frames.
struct FoldedLine {
  explicit FoldedLine(std::string_view line) {
    const size_t start = line.find_last_of(" \t") + 1;
    stack = trim(line.substr(0, start));
    word = line.substr(start);
  }

  // A long double holds every 64-bit number exactly.
  std::optional<long double> count() const {
    if (const auto whole = parse_unsigned(word)) return *whole;
    if (word.empty() || word.find_first_not_of("0123456789.eE+-") != word.npos) return std::nullopt;
    double number = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    return end == word.end() && error == std::errc() ? std::optional(number) : std::nullopt;
  }

  std::string_view stack;
  std::string_view word;
};

// The next line that is neither blank nor a comment.
std::optional<std::string_view> next_folded_line(LineReader& lines) {
  while (const auto line = lines.next()) {
    const std::string_view text = trim(*line);
    const bool is_comment = text == "#" || text.starts_with("# ") ||
                            (text.starts_with('#') && !FoldedLine(text).count());
    if (!text.empty() && !is_comment) return text;
  }
  return std::nullopt;
}

template <typename Visit>
void for_each_folded_line(std::string_view name, std::string_view bytes, Visit visit) {
  for (LineReader lines(name, bytes); const auto text = next_folded_line(lines);) {
    if (text->find('\r') != text->npos) lines.fail("lines must end in LF or CRLF");
    const FoldedLine line(*text);
    const std::optional<long double> count = line.count();
    if (!count && line.word.find_first_not_of("0123456789,.'_") == line.word.npos) {
      lines.fail(fmt::format("the count '{}' is ambiguous; write it as 1500 or 1.5", line.word));
    }
    if (!count) lines.fail("expected frames, a space and a count");
    if (*count < 0) lines.fail("the count is negative; compare profiles with 'tally diff'");
    if (*count > largest_sum) lines.fail("the count is too large: the limit is 2^63 - 1");
    visit(line.stack, *count, lines.line_number());
  }
}

// What must be known of the whole file before its first line can be added.
struct FoldedSurvey {
  FoldedSurvey(std::string_view name, std::string_view bytes) {
    size_t first_line = 0;
    for_each_folded_line(name, bytes, [&](std::string_view stack, long double count, size_t line) {
      if (++stacks == 1) first_line = line;
      total += count;
      has_fractions |= count != std::floor(count);
      has_two_counts &= FoldedLine(stack).count().has_value();
    });
    if (has_two_counts && stacks > 1) {
      fail(
          "{}:{}: every line has two counts, as in a differential flame graph; give 'tally diff' a "
          "file of each. If the first is part of a name, put ';' after it",
          name, first_line);
    }
    if (has_fractions && total < 0.001) {
      fail("{}:{}: the counts add up to less than 0.001; write them in a smaller unit", name,
           first_line);
    }
  }

  size_t stacks = 0;
  long double total = 0;
  bool has_fractions = false;
  bool has_two_counts = true;
};

}  // namespace

bool ends_like_a_count(std::string_view text) { return FoldedLine(text).count().has_value(); }

bool is_folded(std::string_view bytes) {
  LineReader lines("", bytes);
  bool has_frames = false;
  for (size_t seen = 0; const auto text = next_folded_line(lines); ++seen) {
    const FoldedLine line(*text);
    if (text->find('\0') != text->npos || !line.count()) return false;
    has_frames |= !line.stack.empty();
    if (line.stack.find(';') != line.stack.npos || seen == 100) break;
  }
  return has_frames;
}

// Most of its first lines have frames or a count.
bool resembles_folded(std::string_view bytes) {
  LineReader lines("", bytes);
  size_t seen = 0;
  size_t alike = 0;
  for (; const auto text = next_folded_line(lines);) {
    if (text->find('\0') != text->npos) return false;
    const FoldedLine line(*text);
    const bool has_frames = text->find(';') != text->npos && std::isdigit(text->back() & 0xff) != 0;
    if (has_frames || (line.count() && !line.stack.empty())) ++alike;
    if (++seen == 100) break;
  }
  return alike > 0 && 2 * alike >= seen;
}

Profile read_folded(std::string_view name, std::string_view bytes) {
  const FoldedSurvey survey(name, bytes);
  const bool keeps_fractions =
      survey.has_fractions && survey.total * microsamples_per_sample < largest_sum;
  StackImporter importer(name, "folded");
  std::vector<Event>& events = importer.profile().events;
  if (keeps_fractions) events = {{std::string(microsamples_event), "count", Accuracy::sampled}};
  events.push_back({"samples", "count", Accuracy::sampled});
  if (survey.has_fractions) {
    importer.note(keeps_fractions ? "the counts have fractions: microsamples are millionths of "
                                    "them, and samples are rounded"
                                  : "counts with fractions were rounded");
  }
  if (survey.has_two_counts && survey.stacks == 1) {
    importer.note("the line ends in two counts; the first is taken as part of a name");
  }

  std::unordered_map<std::string_view, LocationId> locations;
  Rounder round_samples;
  Rounder round_microsamples;
  for_each_folded_line(name, bytes, [&](std::string_view stack, long double count, size_t) {
    std::vector<LocationId> frames;
    for (const std::string_view frame : split(stack, ';')) {
      if (frame.empty()) continue;
      LocationId& location = locations[frame];
      if (!location) {
        location = importer.location({}, 0, std::array{StackImporter::Line{unescaped(frame)}});
      }
      frames.push_back(location);
    }
    std::ranges::reverse(frames);
    const std::array values{
        keeps_fractions ? round_microsamples(count * microsamples_per_sample) : 0,
        count == std::floor(count) ? uint64_t(count) : round_samples(count)};
    importer.add(frames, std::span(values).last(events.size()));
  });
  return importer.finish();
}

}  // namespace tally
