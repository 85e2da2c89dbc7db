#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/reversed.h"
#include "base/text.h"
#include "formats/stacks/perf_script_samples.h"
#include "formats/stacks/stack_formats.h"
#include "formats/stacks/stack_importer.h"
#include "profile/markers.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

class PerfScriptReader {
public:
  PerfScriptReader(std::string_view name, std::string_view bytes)
      : name_(name), bytes_(bytes), importer_(name, "perf") {}

  Profile read() {
    const auto losses = for_each_perf_sample(
        name_, bytes_, [&](const auto& sample, auto frames) { survey(sample, frames); });
    for (const std::string& loss : losses) importer_.note(loss);
    if (!has_symbols_) importer_.note("no function is named; 'perf script -F +ip,+sym' names them");
    if (sums_kinds_of_core_) importer_.note("the events of the different kinds of core are summed");
    Profile& profile = importer_.profile();
    profile.events.push_back({"samples", "count", Accuracy::sampled});
    for_each_perf_sample(name_, bytes_,
                         [&](const auto& sample, const auto& frames) { add(sample, frames); });
    std::ranges::stable_sort(profile.samples, {}, &TimedSample::time);
    return importer_.finish();
  }

private:
  struct Column {
    size_t index = 0;
    PerfEventName event;
  };

  void survey(const PerfSampleLine& sample, std::span<const PerfFrameLine> frames) {
    constexpr size_t most_events = 256;
    first_time_ = std::min(first_time_, sample.time.value_or(UINT64_MAX));
    has_symbols_ |= std::ranges::any_of(frames, [](auto& frame) { return !frame.symbol.empty(); });
    if ((sample.event.empty() && !sample.period) || columns_.contains(sample.event)) return;
    if (columns_.size() == most_events) fail("{}: more than {} events", name_, most_events);
    columns_.emplace(sample.event, new_column(sample));
  }

  // Events of one name share a column where they count different things: other kinds of core, or
  // the user's code and the kernel's. The sum of "cycles" and "cycles:u" would mean nothing.
  Column new_column(const PerfSampleLine& sample) {
    const PerfEventName printed(sample.event.empty() ? "period" : sample.event);
    Event event{imported_event_name(printed.name), "count", Accuracy::sampled};
    // Without periods all that is known is how many samples there were.
    const std::string suffix = !sample.period || event.name == "samples" ? "_samples" : "";
    if (event.name == "cpu_time" && sample.period) event.unit = "nanoseconds";
    Profile& profile = importer_.profile();
    const auto overlaps = [&](size_t index) {
      return std::ranges::any_of(columns_, [&](const auto& entry) {
        const PerfEventName& other = entry.second.event;
        return entry.second.index == index && other.core_kind == printed.core_kind &&
               (privileges(other) & privileges(printed)) != 0;
      });
    };
    const std::string whole = snake_case(fmt::format("{} {}", printed.name, printed.modifiers));
    for (std::string name = event.name;;
         name = name == event.name && name != whole ? whole : name + "_2") {
      const std::optional<size_t> index = profile.find_event(name + suffix);
      if (index && overlaps(*index)) continue;
      if (!index) profile.events.push_back({name + suffix, event.unit, event.kind});
      sums_kinds_of_core_ |= index && !printed.core_kind.empty();
      return {index.value_or(profile.events.size() - 1), printed};
    }
  }

  // A bit each for user, kernel and hypervisor code.
  static unsigned privileges(const PerfEventName& event) {
    unsigned bits = 0;
    for (const char level : {'u', 'k', 'h'}) {
      bits = bits << 1 | (event.modifiers.find(level) != std::string_view::npos ? 1 : 0);
    }
    return bits != 0 ? bits : ~0U;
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
    if (const auto column = columns_.find(sample.event); column != columns_.end()) {
      values[column->second.index] = sample.period.value_or(1);
    }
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
  StackImporter importer_;
  std::map<std::string_view, Column> columns_;
  std::map<std::string_view, std::string> short_names_;
  uint64_t first_time_ = UINT64_MAX;
  bool has_symbols_ = false;
  bool sums_kinds_of_core_ = false;
};

}  // namespace

Profile read_perf_script(std::string_view name, std::string_view bytes) {
  return PerfScriptReader(name, bytes).read();
}

}  // namespace tally
