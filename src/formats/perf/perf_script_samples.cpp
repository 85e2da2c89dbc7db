#include "formats/perf/perf_script_samples.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/stacks/stack_formats.h"

namespace tally {
namespace {

constexpr std::string_view perf_header_rule = "# ========";
constexpr size_t after_padded_address = 17;  // in a frame's line

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// What perf writes to standard error, which users often save with the rest.
bool is_perf_message(std::string_view line) {
  constexpr std::string_view starts[] = {"Warning:",
                                         "Processed ",
                                         "Check IO/CPU overload",
                                         "Failed to open ",
                                         "no symbols found",
                                         "[ perf record:",
                                         "addr2line",
                                         "BFD:",
                                         "Kernel address maps",
                                         "Check /proc/sys/kernel",
                                         "As no suitable kallsyms",
                                         "Samples in kernel",
                                         "can't be resolved",
                                         "can not be resolved"};
  return std::ranges::any_of(starts, [&](auto start) { return line.starts_with(start); }) ||
         line.ends_with("continuing without symbols") || line.ends_with(" events recorded.");
}

// "|12   x += y;", from -F +srccode.
bool is_perf_source_code(std::string_view line) {
  return line.starts_with('|') && parse_unsigned(take_word(line).substr(1));
}

// A line that starts with '#' may also be a sample of a thread so named.
bool is_perf_comment(std::string_view line, const std::optional<PerfSampleLine>& sample) {
  if (!line.starts_with('#')) return false;
  return !sample || contains(sample->command, " :") || (!sample->time && sample->misaligned > 0);
}

// Yields the lines that may be samples, frames or their continuations.
class PerfLines : public LineReader {
public:
  using LineReader::LineReader;

  struct Line {
    std::string_view text;
    std::optional<PerfSampleLine> sample;
    bool follows_record = false;  // of --show-task-events or the like
  };

  std::optional<Line> next_line() {
    for (bool follows_record = false; const auto text = next();) {
      if (trim(*text).empty() || is_perf_source_code(*text)) continue;
      if (text->starts_with('\t')) return Line{*text};
      if (trim(*text) == perf_header_rule) in_header_ = !in_header_;
      const auto sample = parse_perf_sample(*text);
      // The header quotes the command line, which may have several lines.
      if (sample && sample->time && !text->starts_with('#')) in_header_ = false;
      if (in_header_ || is_perf_comment(*text, sample)) continue;
      if (const size_t record = text->find("PERF_RECORD_"); record != text->npos) {
        if (text->substr(record).starts_with("PERF_RECORD_LOST")) has_lost_records_ = true;
        follows_record = true;
      } else if (!(sample && (sample->time || sample->misaligned == 0)) && is_perf_message(*text)) {
        if (contains(*text, " lost ")) losses_.push_back("perf said: " + std::string(trim(*text)));
      } else if (!sample || !trim(sample->rest).starts_with("metric:")) {
        return Line{*text, sample, follows_record};
      }
    }
    return std::nullopt;
  }

  std::vector<std::string> losses() const {
    if (has_lost_records_ && losses_.empty()) return {"perf lost some samples while it recorded"};
    return losses_;
  }

private:
  bool in_header_ = false;
  bool has_lost_records_ = false;
  std::vector<std::string> losses_;
};

class PerfSampleGrouper {
public:
  PerfSampleGrouper(std::string_view name, std::string_view bytes, const PerfSampleVisitor& visit)
      : name_(name), lines_(name, bytes), visit_(visit) {}

  std::vector<std::string> run() {
    while (const auto line = lines_.next_line()) {
      if (contains(line->text, "\r")) lines_.fail("lines must end in LF or CRLF");
      // A name with a newline also breaks the records that have it, before and after their type.
      if (line->follows_record) name_line_ = 0;
      if (line->follows_record && !line->sample && contains(line->text, ":")) continue;
      if (line->sample && is_like_the_others(line->text, *line->sample)) {
        start_sample(*line->sample);
      } else if (name_line_ != 0) {
        break;
      } else if (!sample_ || !continue_sample(line->text)) {
        start_name(line->text);
      }
    }
    if (name_line_ != 0) refuse(name_line_);
    finish_sample();
    return lines_.losses();
  }

private:
  enum class Last : uint8_t { sample, frame, other };

  // A frame, or the fields after a call chain, can look like a sample that has few fields.
  bool is_like_the_others(std::string_view text, const PerfSampleLine& next) const {
    if (!sample_ || next.time) return true;
    if (has_tabs_ && text.starts_with(' ') && next.misaligned > 0) return false;
    return !sample_->time && (!next.event.empty() || sample_->event.empty());
  }

  void start_sample(const PerfSampleLine& next) {
    finish_sample();
    sample_ = next;
    if (name_line_ != 0) {
      const char* end = next.command.data() + next.command.size();
      if (next.command.empty()) end = name_start_.data() + name_start_.size();
      sample_->command = {name_start_.data(), end};
      if (sample_->command.size() > longest_name) refuse(name_line_);
      name_line_ = 0;
    }
    last_ = Last::sample;
    has_tabs_ = false;
  }

  void finish_sample() {
    if (!sample_) return;
    // Beside a call chain, what looks like a frame on the sample's line is a data address.
    if (frames_.empty() && sample_->frame) frames_.push_back(*sample_->frame);
    visit_(*sample_, frames_);
    frames_.clear();
  }

  bool continue_sample(std::string_view text) {
    const Last last = std::exchange(last_, Last::other);
    const bool has_tab = text.starts_with('\t');
    const auto frame = parse_perf_frame(text);
    // Instructions and labels of -F +brstackinsn, and the lines of --show-namespace-events.
    const bool is_instruction = text.find('\t', 1) == after_padded_address;
    if (has_tab && (frame ? is_instruction : text.ends_with(':') || text.starts_with("\t\t["))) {
      return true;
    }
    PerfFrameLine* previous = last == Last::frame                      ? &frames_.back()
                              : last == Last::sample && sample_->frame ? &*sample_->frame
                                                                       : nullptr;
    const bool is_source_line = text.starts_with("  ") && text.find_first_not_of(' ') == 2;
    // An editor may have changed or dropped the tab before each frame.
    const bool lacks_tabs = !has_tabs_ && !sample_->frame && frame &&
                            !(frame->is_bare && text.size() <= 16) &&
                            !(is_source_line && previous != nullptr && frame->module.empty());
    if (frame && (has_tab || lacks_tabs)) {
      frames_.push_back(*frame);
      has_tabs_ |= has_tab;
      last_ = Last::frame;
      return true;
    }
    if (has_tab) return false;
    if (previous != nullptr && (apply_perf_source_line(text, *previous) || is_source_line))
      return true;
    return has_only_later_fields(text);
  }

  // A thread's name may hold a newline.
  void start_name(std::string_view text) {
    if (text.size() > longest_name + 1) refuse(lines_.line_number());
    name_start_ = trim(text);
    name_line_ = lines_.line_number();
  }

  [[noreturn]] void refuse(size_t line) const {
    fail("{}:{}: {}", name_, line,
         sample_ ? "neither a sample nor a frame of perf script"
                 : "expected a sample of perf script, with the fields comm, and tid or pid");
  }

  static constexpr size_t longest_name = 16;  // the kernel's 15 bytes, and a CR

  std::string_view name_;
  PerfLines lines_;
  const PerfSampleVisitor& visit_;
  std::optional<PerfSampleLine> sample_;
  std::vector<PerfFrameLine> frames_;
  Last last_ = Last::other;
  bool has_tabs_ = false;
  std::string_view name_start_;
  size_t name_line_ = 0;
};

// Whether nothing but perf would have written the line. "prog 123" could also be a folded stack.
bool is_surely_perf(const PerfLines::Line& line, const std::optional<PerfLines::Line>& next) {
  if (!line.sample) return false;
  const PerfSampleLine& sample = *line.sample;
  if (sample.time && (sample.has_ids || !ends_like_a_count(line.text))) return true;
  const auto frame = next ? parse_perf_frame(next->text) : std::nullopt;
  if (frame && (next->text.starts_with('\t') || !frame->module.empty())) return true;
  if (contains(line.text, ";") && ends_like_a_count(line.text)) return false;
  if (!sample.event.empty() && (sample.misaligned == 0 || trim(sample.rest).empty())) return true;
  if (sample.frame) return sample.misaligned == 0 || !sample.frame->module.empty();
  return sample.misaligned == 0 && line.text.starts_with(' ') &&
         (line.text.ends_with(' ') || !ends_like_a_count(line.text)) &&
         sample.command.data() + sample.command.size() == line.text.data() + 16;
}

// Whether one of the first lines is a sample or, if frames count, plainly a frame.
bool starts_as_perf_script(std::string_view bytes, size_t most_lines, bool counts_frames) {
  PerfLines lines("", bytes.substr(0, 1 << 20));
  auto line = lines.next_line();
  for (size_t seen = 0; line && seen < most_lines && !contains(line->text, {"\0", 1}); ++seen) {
    const auto next = lines.next_line();
    if (is_surely_perf(*line, next)) return true;
    const bool is_padded = line->text.starts_with('\t') || line->text.starts_with("  ");
    if (counts_frames && is_padded) {
      const size_t end = line->text.find(' ', line->text.find_first_not_of(" \t"));
      if (end == after_padded_address && parse_perf_frame(line->text)) return true;
    }
    line = next;
  }
  return false;
}

}  // namespace

bool is_perf_script(std::string_view bytes) { return starts_as_perf_script(bytes, 1, false); }

bool resembles_perf_script(std::string_view bytes) {
  return starts_as_perf_script(bytes, 100, true);
}

std::vector<std::string> for_each_perf_sample(std::string_view name, std::string_view bytes,
                                              const PerfSampleVisitor& visit) {
  return PerfSampleGrouper(name, bytes, visit).run();
}

}  // namespace tally
