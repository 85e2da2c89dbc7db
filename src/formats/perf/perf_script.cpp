#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/reversed.h"
#include "base/text.h"
#include "formats/perf/perf_columns.h"
#include "formats/perf/perf_frame_sources.h"
#include "formats/perf/perf_script_samples.h"
#include "formats/stacks/stack_formats.h"
#include "formats/stacks/stack_importer.h"
#include "profile/markers.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

class PerfScriptReader {
public:
  PerfScriptReader(std::string_view name, std::string_view bytes, const std::string& binary)
      : name_(name), bytes_(bytes), binary_(binary), importer_(name, "perf") {}

  Profile read() {
    const auto losses = for_each_perf_sample(
        name_, bytes_, [&](const auto& sample, auto frames) { survey(sample, frames); });
    for (const std::string& loss : losses) importer_.note(loss);
    if (!has_symbols_) importer_.note("no function is named; 'perf script -F +ip,+sym' names them");
    if (!names_.note().empty()) importer_.note(names_.note());
    if (sources_.look_up(binary_)) {
      importer_.note("lines are from the binaries as they are now; perf.data itself has build ids");
    }
    Profile& profile = importer_.profile();
    profile.events.push_back({"samples", "count", Accuracy::sampled});
    for_each_perf_sample(name_, bytes_,
                         [&](const auto& sample, const auto& frames) { add(sample, frames); });
    std::ranges::stable_sort(profile.samples, {}, &TimedSample::time);
    return importer_.finish();
  }

private:
  void survey(const PerfSampleLine& sample, std::span<const PerfFrameLine> frames) {
    constexpr size_t most_events = 256;
    first_time_ = std::min(first_time_, sample.time.value_or(UINT64_MAX));
    has_symbols_ |= std::ranges::any_of(frames, [](auto& frame) { return !frame.symbol.empty(); });
    for_each_place(frames, [&](auto place, bool is_caller) { sources_.want(place, is_caller); });
    if ((sample.event.empty() && !sample.period) || columns_.contains(sample.event)) return;
    if (columns_.size() == most_events) fail("{}: more than {} events", name_, most_events);
    columns_.emplace(sample.event, names_.add(sample.event.empty() ? "period" : sample.event,
                                              sample.period.has_value()));
  }

  // Visits each frame of the binary together with those that were inlined into it.
  static void for_each_place(std::span<const PerfFrameLine> frames, const auto& visit) {
    for (bool is_caller = false; !frames.empty();) {
      size_t count = 1;
      while (count < frames.size() && frames[count - 1].is_inlined &&
             frames[count].address == frames[0].address) {
        ++count;
      }
      visit(frames.first(count), is_caller && !frames[0].is_in_kernel());
      is_caller = !frames[0].is_in_kernel();
      frames = frames.subspan(count);
    }
  }

  void add(const PerfSampleLine& sample, std::span<const PerfFrameLine> frames) {
    std::vector<LocationId> locations;
    for_each_place(frames, [&](auto place, bool is_caller) {
      locations.push_back(location_of(place, is_caller));
    });
    Profile& profile = importer_.profile();
    std::vector<uint64_t> values(profile.events.size());
    values.back() = 1;
    if (const auto column = columns_.find(sample.event); column != columns_.end()) {
      values[column->second] = sample.period.value_or(1);
    }
    const ThreadId thread = importer_.thread(sample.pid, sample.tid, sample.command);
    const uint32_t row = importer_.add(locations, values, thread);
    if (sample.time) profile.samples.push_back({*sample.time - first_time_, row});
  }

  // perf prints file offsets for some frames and run-time addresses for others, so none is kept.
  LocationId location_of(std::span<const PerfFrameLine> frames, bool is_caller) {
    const PerfFrameLine& host = frames.back();
    std::vector<std::string> names;
    std::vector<StackImporter::Line> lines;
    names.reserve(frames.size());
    for (const PerfFrameLine& frame : reversed(frames)) {
      lines.push_back({names.emplace_back(name_of(frame)), frame.symbol, frame.file, frame.line});
    }
    if (const auto known = sources_.lines_of(frames, is_caller); !known.empty()) {
      const StackImporter::Line printed = lines[0];
      lines.assign(known.begin(), known.end());
      lines[0].name = printed.name;
      lines[0].symbol = printed.symbol;
    }
    const ModuleId module =
        host.module.empty() ? ModuleId{} : importer_.builder().module(host.module);
    return importer_.location(module, 0, lines);
  }

  std::string name_of(const PerfFrameLine& frame) {
    if (frame.is_bare) return fmt::format("{:#x}", frame.address);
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
  const std::string& binary_;
  StackImporter importer_;
  PerfColumns names_{importer_.profile()};
  PerfFrameSources sources_;
  std::map<std::string_view, size_t> columns_;
  std::map<std::string_view, std::string> short_names_;
  uint64_t first_time_ = UINT64_MAX;
  bool has_symbols_ = false;
};

}  // namespace

Profile read_perf_script(const std::string& path, std::string_view bytes,
                         const LoadOptions& options) {
  return PerfScriptReader(path, bytes, options.binary).read();
}

}  // namespace tally
