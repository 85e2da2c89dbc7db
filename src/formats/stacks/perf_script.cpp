#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/reversed.h"
#include "base/text.h"
#include "formats/stacks/perf_script_lines.h"
#include "formats/stacks/stack_formats.h"
#include "formats/stacks/stack_importer.h"
#include "profile/markers.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

// Comments, and the records that --show-task-events and the like add.
bool is_perf_aside(std::string_view line) {
  return line.starts_with('#') || line.find("PERF_RECORD_") != std::string_view::npos;
}

template <typename Visit>
void for_each_perf_sample(std::string_view name, std::string_view bytes, Visit visit) {
  std::optional<PerfSampleLine> sample;
  std::vector<PerfFrameLine> frames;
  const auto finish_sample = [&] {
    if (sample) visit(*sample, frames);
    frames.clear();
  };
  for (LineReader lines(name, bytes); const auto line = lines.next();) {
    if (trim(*line).empty() || is_perf_aside(*line)) continue;
    if (line->find('\r') != std::string_view::npos) lines.fail("lines must end in LF or CRLF");
    const bool is_indented = line->front() == ' ' || line->front() == '\t';
    if (const auto next = line->front() == '\t' ? std::nullopt : parse_perf_sample(*line)) {
      finish_sample();
      sample = next;
      if (const auto frame = parse_perf_frame(sample->rest); frame && !frame->module.empty()) {
        frames.push_back(*frame);
      }
    } else if (const auto frame = sample && is_indented ? parse_perf_frame(*line) : std::nullopt) {
      frames.push_back(*frame);
    } else if (!sample || !is_indented) {
      lines.fail("neither a sample nor a frame of perf script");
    } else if (!frames.empty()) {
      apply_perf_source_line(*line, frames.back());
    }
  }
  finish_sample();
}

class PerfScriptReader {
public:
  PerfScriptReader(std::string_view name, std::string_view bytes)
      : name_(name), bytes_(bytes), importer_(name, "perf") {}

  Profile read() {
    for_each_perf_sample(name_, bytes_, [&](const auto& sample, const auto&) { survey(sample); });
    Profile& profile = importer_.profile();
    profile.events.push_back({"samples", "count", Accuracy::sampled});
    for_each_perf_sample(name_, bytes_,
                         [&](const auto& sample, const auto& frames) { add(sample, frames); });
    std::ranges::stable_sort(profile.samples, {}, &TimedSample::time);
    return importer_.finish();
  }

private:
  void survey(const PerfSampleLine& sample) {
    constexpr size_t most_events = 256;
    first_time_ = std::min(first_time_, sample.time.value_or(UINT64_MAX));
    if (sample.event.empty() || columns_.contains(sample.event)) return;
    if (columns_.size() == most_events) fail("{}: more than {} events", name_, most_events);
    Event event{imported_event_name(sample.event), "count", Accuracy::sampled};
    // Without periods all that is known is how many samples there were.
    if (!sample.period || event.name == "samples") event.name += "_samples";
    if (event.name == "cpu_time") event.unit = "nanoseconds";
    Profile& profile = importer_.profile();
    columns_[sample.event] = profile.find_event(event.name).value_or(profile.events.size());
    if (!profile.find_event(event.name)) profile.events.push_back(event);
  }

  void add(const PerfSampleLine& sample, std::span<const PerfFrameLine> frames) {
    std::vector<LocationId> locations;
    while (!frames.empty()) {
      size_t count = 1;
      while (count < frames.size() && frames[count - 1].is_inlined &&
             frames[count].address == frames[0].address) {
        ++count;
      }
      locations.push_back(location_of(frames.first(count)));
      frames = frames.subspan(count);
    }
    Profile& profile = importer_.profile();
    std::vector<uint64_t> values(profile.events.size());
    values.back() = 1;
    if (!sample.event.empty()) values[columns_[sample.event]] = sample.period.value_or(1);
    const ThreadId thread = importer_.thread(sample.pid, sample.tid, sample.command);
    const uint32_t row = importer_.add(locations, values, thread);
    if (sample.time) profile.samples.push_back({*sample.time - first_time_, row});
  }

  // perf prints file offsets for some frames and run-time addresses for others, so none is kept.
  LocationId location_of(std::span<const PerfFrameLine> frames) {
    const PerfFrameLine& host = frames.back();
    std::vector<std::string> names;
    std::vector<StackImporter::Line> lines;
    names.reserve(frames.size());
    for (const PerfFrameLine& frame : reversed(frames)) {
      lines.push_back({names.emplace_back(name_of(frame)), frame.symbol, frame.file, frame.line});
    }
    const ModuleId module =
        host.module.empty() ? ModuleId{} : importer_.builder().module(host.module);
    return importer_.location(module, 0, lines);
  }

  std::string name_of(const PerfFrameLine& frame) {
    if (frame.symbol.empty()) {
      return frame.module.empty() ? std::string(unknown_marker)
                                  : fmt::format("{}+{:#x}", base_name(frame.module), frame.address);
    }
    if (frame.symbol.find("::") == std::string_view::npos) return std::string(frame.symbol);
    const auto [entry, is_new] = short_names_.try_emplace(frame.symbol);
    if (is_new) entry->second = shorten(frame.symbol);
    return entry->second;
  }

  std::string_view name_;
  std::string_view bytes_;
  StackImporter importer_;
  std::map<std::string_view, size_t> columns_;
  std::map<std::string_view, std::string> short_names_;
  uint64_t first_time_ = UINT64_MAX;
};

}  // namespace

bool is_perf_script(std::string_view bytes) {
  for (LineReader lines("", bytes); const auto line = lines.next();) {
    if (trim(*line).empty() || is_perf_aside(*line)) continue;
    const auto sample = parse_perf_sample(*line);
    return sample && (sample->time || trim(sample->rest).empty() || sample->rest.ends_with(')'));
  }
  return false;
}

Profile read_perf_script(std::string_view name, std::string_view bytes) {
  return PerfScriptReader(name, bytes).read();
}

}  // namespace tally
