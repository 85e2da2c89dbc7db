#include "formats/perf/perf_script_lines.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace tally {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr size_t address_width = 16;

bool has_only(std::string_view word, std::string_view letters) {
  return !word.empty() && word.find_first_not_of(letters) == nowhere;
}

// The words of a line, each with the blanks before it.
class PaddedWords {
public:
  explicit PaddedWords(std::string_view text) : after_(text) { advance(); }

  void advance() {
    rest_ = after_;
    word_ = take_word(after_);
  }
  std::string_view word() const { return word_; }
  size_t width() const { return rest_.size() - after_.size(); }
  // From the blanks before the word on.
  std::string_view rest() const { return rest_; }

private:
  std::string_view rest_;
  std::string_view word_;
  std::string_view after_;
};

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
  if (!pid || !tid || std::max(*pid, *tid) > INT32_MAX) return false;
  sample.pid = static_cast<uint32_t>(*pid);
  sample.tid = static_cast<uint32_t>(*tid);
  return sample.has_ids = true;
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

std::string_view without_offset(std::string_view name) {
  const size_t plus = name.rfind("+0x");
  return plus != nowhere && parse_unsigned(name.substr(plus + 3), 16) ? name.substr(0, plus) : name;
}

// Without a call chain, the fields that follow the frame stand on its line: registers, branches,
// the instruction, the physical address and page sizes.
std::string_view without_later_fields(std::string_view text) {
  for (const std::string_view start : {" ABI:", " ilen:", " insn:", " IPC:"}) {
    text = text.substr(0, text.find(start));
  }
  size_t end = text.size();
  for (PaddedWords words(text); !words.word().empty(); words.advance()) {
    const std::string_view word = words.word();
    const size_t start = text.size() - words.rest().size();
    if (word.starts_with("0x") && word.find("/0x") != nowhere)
      return text.substr(0, std::min(start, end));
    const bool is_page_size = word == "N/A" || (has_only(word.substr(word.size() - 1), "KMG") &&
                                                parse_unsigned(word.substr(0, word.size() - 1)));
    const bool is_physical =
        words.width() == address_width && parse_unsigned(word, 16) && start > 0;
    end = is_page_size || is_physical ? std::min(end, start) : text.size();
  }
  return text.substr(0, end);
}

// Other fields may come first, even a data address with its symbol, so the frame starts at the last
// number that is padded as an address.
std::optional<PerfFrameLine> frame_on_sample_line(PerfSampleLine& sample) {
  const std::string_view text = without_later_fields(sample.rest);
  std::string_view frame;
  for (PaddedWords words(text); !words.word().empty(); words.advance()) {
    if (words.width() > address_width && parse_unsigned(words.word(), 16)) frame = words.rest();
  }
  if (!frame.empty()) return parse_perf_frame(frame);
  const auto unpadded = parse_perf_frame(text);
  const bool is_tracepoint = PerfEventName(sample.event).name.find(':') != nowhere;
  if (!unpadded || unpadded->is_bare || (is_tracepoint && unpadded->module.empty())) return {};
  if (unpadded->module.empty()) ++sample.misaligned;
  return unpadded;
}

// Reads what follows the ids, in perf's order.
void parse_perf_fields(PaddedWords words, PerfSampleLine& sample) {
  constexpr size_t period_width = 10;
  const auto skip_if = [&](bool is_there) {
    if (is_there) words.advance();
    return is_there;
  };
  const auto is_cpu = [](std::string_view word) {
    return word.size() > 2 && word.starts_with('[') && word.ends_with(']') &&
           has_only(word.substr(1, word.size() - 2), "-0123456789");
  };
  skip_if(is_cpu(words.word()));
  const bool has_mode = skip_if(has_only(words.word(), "KUHGgMESp"));
  const bool is_date = words.word().size() == 10 && words.word()[4] == '-';
  if (skip_if(is_date && has_only(words.word(), "-0123456789"))) words.advance();
  sample.time = parse_perf_time(words.word());
  skip_if(sample.time.has_value());

  // The ids and the mode are padded on the right, so a period that follows them may be wider.
  const bool is_address = words.width() > address_width + (has_mode ? 5 : 0);
  PaddedWords next = words;
  next.advance();
  const bool precedes_event = next.word().size() > 1 && next.word().ends_with(':');
  const size_t expected_width = 1 + std::max(period_width, words.word().size());
  if (precedes_event || words.width() == expected_width || (next.word().empty() && !is_address) ||
      (has_mode && !is_address)) {
    sample.period = parse_unsigned(words.word());
    if (sample.period && words.width() < expected_width) ++sample.misaligned;
    skip_if(sample.period.has_value());
  }
  if (words.word().size() > 1 && words.word().ends_with(':')) {
    sample.event = words.word().substr(0, words.word().size() - 1);
    words.advance();
  }
  sample.rest = words.rest();
}

// Reads the line with the ids at `words`, or with none.
std::optional<PerfSampleLine> parse_from(std::string_view line, PaddedWords words, bool with_ids) {
  PerfSampleLine sample{trim(line.substr(0, line.size() - words.rest().size()))};
  std::string_view fields = words.rest();
  if (with_ids) {
    const std::string_view ids = take_word(fields);
    if (!parse_perf_ids(ids, sample)) return std::nullopt;
    // Ids are 5 or 7 wide, and follow a name that is padded to 16 or not at all.
    const size_t slash = std::min(ids.find('/'), ids.size());
    size_t width = words.width() - (ids.size() - slash) - 1;
    if (sample.command.empty() && width > 16) width -= 16;
    const size_t wanted = width > std::max<size_t>(5, slash) ? 7 : 5;
    if (width != std::max(wanted, slash)) ++sample.misaligned;
    const size_t tid_size = ids.size() - slash - 1;
    if (slash < ids.size() && tid_size < wanted) {
      fields.remove_prefix(
          std::min({wanted - tid_size, fields.size(), fields.find_first_not_of(' ') - 1}));
    }
  }
  parse_perf_fields(PaddedWords(fields), sample);
  sample.frame = frame_on_sample_line(sample);
  // Without ids, only a time as perf prints it tells where the name ends.
  const std::string_view first = take_word(fields);
  const bool is_short_time = parse_perf_time(first) && first.size() - first.find('.') < 8;
  if (sample.time && (with_ids || !is_short_time)) return sample;
  // A tracepoint's text may follow, but so may the rest of a name. Other fields are as wide as
  // addresses.
  const PaddedWords other(without_later_fields(sample.rest));
  if (sample.event.empty() && !other.word().empty() && other.width() < address_width &&
      sample.misaligned++ > 0 && !sample.frame) {
    return {};
  }
  if (!with_ids || (sample.command.empty() && sample.misaligned > 0)) return {};
  return sample;
}

}  // namespace

std::optional<PerfFrameLine> parse_perf_frame(std::string_view line) {
  const auto address = parse_unsigned(take_word(line), 16);
  if (!address) return std::nullopt;
  PerfFrameLine frame{*address, trim(line)};
  frame.is_bare = frame.symbol.empty();
  if (const size_t start = start_of_module(frame.symbol); start != nowhere) {
    frame.module = without_offset(frame.symbol.substr(start + 1, frame.symbol.size() - start - 2));
    frame.symbol = trim(frame.symbol.substr(0, start));
  }
  const std::string_view printed = std::exchange(frame.symbol, without_offset(frame.symbol));
  if (printed != frame.symbol)
    frame.offset = parse_unsigned(printed.substr(frame.symbol.size() + 3), 16);
  frame.is_inlined = frame.module == "inlined";
  if (frame.symbol == "[unknown]") frame.symbol = {};
  if (frame.module == "[unknown]" || frame.is_inlined) frame.module = {};
  return frame;
}

bool apply_perf_source_line(std::string_view line, PerfFrameLine& frame) {
  constexpr std::string_view inlined = " (inlined)";
  line = trim(without_later_fields(line));
  if (line.ends_with(inlined)) {
    frame.is_inlined = true;
    line.remove_suffix(inlined.size());
  }
  const size_t colon = line.rfind(':');
  const auto number = colon == nowhere ? std::nullopt : parse_unsigned(line.substr(colon + 1));
  if (number.value_or(0) != 0) {
    frame.file = line.substr(0, colon);
    frame.line = static_cast<uint32_t>(*number);
  }
  return number.has_value();
}

bool has_only_later_fields(std::string_view line) {
  const std::string_view rest = without_later_fields(line);
  const bool is_physical = rest.size() == address_width && parse_unsigned(trim(rest), 16);
  return is_physical || trim(rest).empty();
}

// A thread's name may hold spaces and numbers, or be empty, so each word is tried as the ids.
std::optional<PerfSampleLine> parse_perf_sample(std::string_view line) {
  constexpr size_t longest_command = 64;
  const auto evidence = [](const PerfSampleLine& sample) {
    return std::tuple(sample.time.has_value(), !sample.event.empty(),
                      -static_cast<int>(sample.misaligned), !sample.command.empty());
  };
  std::optional<PerfSampleLine> best;
  for (const bool with_ids : {true, false}) {
    for (PaddedWords words(line);
         !words.word().empty() && line.size() - words.rest().size() <= longest_command;
         words.advance()) {
      const auto sample = parse_from(line, words, with_ids);
      if (sample && (!best || evidence(*sample) > evidence(*best))) best = sample;
      if (best && best->time) return best;
    }
  }
  return best;
}

PerfEventName::PerfEventName(std::string_view printed) : name(printed) {
  constexpr std::string_view modifier_letters = "ukhIGHpPSDWebR";
  constexpr std::string_view core_kinds[] = {"cpu_", "armv", "apple_"};
  const auto take_modifiers = [&](char separator, size_t kept) {
    const size_t at = name.rfind(separator);
    if (at == nowhere || !has_only(name.substr(at + 1), modifier_letters)) return;
    modifiers = name.substr(at + 1);
    name = name.substr(0, at + kept);
  };
  take_modifiers(':', 0);
  const size_t slash = name.find('/');
  if (slash == nowhere) return;
  const std::string_view unit = name.substr(0, slash);
  constexpr std::string_view settings[] = {"period=", "freq=", "call-graph=", "max-stack="};
  const auto starts = [](std::string_view text, const auto& list) {
    return std::ranges::any_of(list, [&](auto start) { return text.starts_with(start); });
  };
  const bool has_only_settings =
      unit == "cpu-clock" || unit == "task-clock" ||
      (starts(name.substr(slash + 1), settings) && name.find(',') == nowhere);
  if (!has_only_settings && !starts(unit, core_kinds)) return;
  take_modifiers('/', 1);
  if (has_only_settings) {
    name = unit;
    return;
  }
  core_kind = unit;
  name.remove_prefix(slash + 1);
  name = name.substr(0, name.find('/'));
  take_modifiers(':', 0);
}

}  // namespace tally
