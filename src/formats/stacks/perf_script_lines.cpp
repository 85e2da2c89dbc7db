#include "formats/stacks/perf_script_lines.h"

#include "base/text.h"

namespace tally {
namespace {

constexpr size_t nowhere = std::string_view::npos;

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(word.size());
  return word;
}

// "4567.890123:"
std::optional<uint64_t> parse_perf_time(std::string_view word) {
  const size_t point = word.find('.');
  if (point == nowhere || !word.ends_with(':')) return std::nullopt;
  const std::string_view digits = word.substr(point + 1, word.size() - point - 2);
  const auto seconds = parse_unsigned(word.substr(0, point));
  auto fraction = parse_unsigned(digits);
  if (!seconds || !fraction || digits.size() > 9) return std::nullopt;
  for (size_t place = digits.size(); place < 9; ++place) *fraction *= 10;
  return *seconds * 1'000'000'000 + *fraction;
}

// "123" or "123/124"; a thread that is gone is -1.
bool parse_perf_ids(std::string_view word, PerfSampleLine& sample) {
  const auto id = [](std::string_view text) { return text == "-1" ? 0 : parse_unsigned(text); };
  const size_t slash = word.find('/');
  const auto pid = id(word.substr(0, slash));
  const auto tid = slash == nowhere ? pid : id(word.substr(slash + 1));
  sample.pid = static_cast<uint32_t>(pid.value_or(0));
  sample.tid = static_cast<uint32_t>(tid.value_or(0));
  return pid && tid;
}

// "cycles:ppp:" is cycles, but "sched:sched_switch:" stays whole.
std::string_view without_modifiers(std::string_view event) {
  event.remove_suffix(1);
  const size_t colon = event.rfind(':');
  const bool has_modifiers =
      colon != nowhere && event.find_first_not_of("ukhIGHpPSDWeb", colon + 1) == nowhere;
  return has_modifiers ? event.substr(0, colon) : event;
}

// Reads what follows the ids.
bool parse_perf_fields(std::string_view text, bool needs_time, PerfSampleLine& sample) {
  std::string_view word = take_word(text);
  if (word.starts_with('[') && word.ends_with(']')) word = take_word(text);
  sample.time = parse_perf_time(word);
  if (needs_time && !sample.time) return false;
  if (sample.time) {
    sample.rest = text;
    word = take_word(text);
  }
  const auto period = parse_unsigned(word);
  if (period) word = take_word(text);
  if (word.size() < 2 || !word.ends_with(':')) {
    if (word.empty()) sample.period = period;
    return sample.time.has_value();
  }
  sample.period = period;
  sample.event = without_modifiers(word);
  sample.rest = text;
  return true;
}

// Where the last bracketed part starts, allowing for "(/usr/bin/prog (deleted))".
size_t start_of_module(std::string_view text) {
  if (!text.ends_with(')')) return nowhere;
  size_t depth = 0;
  for (size_t index = text.size(); index-- > 0;) {
    if (text[index] == ')') ++depth;
    if (text[index] == '(' && --depth == 0)
      return index == 0 || text[index - 1] == ' ' ? index : nowhere;
  }
  return nowhere;
}

}  // namespace

std::optional<PerfFrameLine> parse_perf_frame(std::string_view line) {
  const auto address = parse_unsigned(take_word(line), 16);
  if (!address) return std::nullopt;
  PerfFrameLine frame{*address, trim(line)};
  if (const size_t start = start_of_module(frame.symbol); start != nowhere) {
    frame.module = frame.symbol.substr(start + 1, frame.symbol.size() - start - 2);
    frame.symbol = trim(frame.symbol.substr(0, start));
  }
  const size_t plus = frame.symbol.rfind("+0x");
  if (plus != nowhere && parse_unsigned(frame.symbol.substr(plus + 3), 16)) {
    frame.symbol = frame.symbol.substr(0, plus);
  }
  frame.is_inlined = frame.module == "inlined";
  if (frame.symbol == "[unknown]") frame.symbol = {};
  if (frame.module == "[unknown]" || frame.is_inlined) frame.module = {};
  return frame;
}

void apply_perf_source_line(std::string_view line, PerfFrameLine& frame) {
  constexpr std::string_view inlined = " (inlined)";
  line = trim(line);
  if (line.ends_with(inlined)) {
    frame.is_inlined = true;
    line.remove_suffix(inlined.size());
  }
  const size_t colon = line.rfind(':');
  const uint64_t number = colon == nowhere ? 0 : parse_unsigned(line.substr(colon + 1)).value_or(0);
  if (number == 0) return;
  frame.file = line.substr(0, colon);
  frame.line = static_cast<uint32_t>(number);
}

// The command may hold spaces and numbers, so each word after its first is tried as the ids.
std::optional<PerfSampleLine> parse_perf_sample(std::string_view line) {
  constexpr size_t longest_command = 64;
  line = trim(line);
  for (const bool needs_time : {true, false}) {
    std::string_view rest = line;
    take_word(rest);
    while (!rest.empty() && line.size() - rest.size() <= longest_command) {
      PerfSampleLine sample{line.substr(0, line.size() - rest.size())};
      if (parse_perf_ids(take_word(rest), sample) && parse_perf_fields(rest, needs_time, sample)) {
        return sample;
      }
    }
  }
  return std::nullopt;
}

}  // namespace tally
