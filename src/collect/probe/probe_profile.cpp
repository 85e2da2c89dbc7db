#include "collect/probe/probe_profile.h"

#include <algorithm>

#include "base/text.h"

namespace tally {
namespace {

// Calls of one odd kind, by function.
class OddCalls {
public:
  void add(const std::string& function, uint64_t calls) {
    if (calls > 0) calls_[function] += calls;
  }

  void describe(std::string_view what, std::vector<std::string>& notes) const {
    constexpr size_t most_names = 6;
    if (calls_.empty()) return;
    std::string list;
    size_t listed = 0;
    for (const auto& [function, calls] : calls_) {
      if (listed++ == most_names) break;
      list += fmt::format("{}{} of {}", list.empty() ? "" : ", ", with_commas(calls), function);
    }
    if (calls_.size() > most_names) list += ", and more";
    notes.push_back(fmt::format("{}: {}.", what, list));
  }

private:
  std::map<std::string, uint64_t> calls_;
};

struct TimedFunction {
  LocationId entry;
  std::string probed_name;
  std::vector<CallDuration> durations;
};

// In a stripped library the version that the loader chose for an IFUNC has no name but the IFUNC's.
void add_durations(Profile& named, const std::vector<TimedFunction>& timed) {
  ProfileBuilder builder(named);
  for (const auto& [entry, probed_name, durations] : timed) {
    const FunctionId id = named.locations[entry].function;
    if (named.functions[id].symbol.empty()) named.functions[id].name = probed_name;
    for (CallDuration duration : durations) {
      duration.function = id;
      builder.add(duration);
    }
  }
}

class ProbedCallAdder {
public:
  ProbedCallAdder(ProfileBuilder& builder, const PatchServer& server)
      : builder_(builder), profile_(builder.profile()), server_(server) {
    for (const auto& [plan, first_probe, code_size] : server.modules()) {
      uint32_t number = first_probe;
      for (const PatchedFunction& function : plan.functions) {
        if (function.is_probed) probes_[number] = {&plan.file, &function};
        ++number;
      }
    }
  }

  void add_thread(const MeasuredThread& thread, ThreadId id) {
    std::vector<LocationId> locations;
    for (const MeasuredScope& scope : thread.scopes) {
      locations.push_back(location_of(scope.probe));
      if (scope.probe == meter::calibration_probe) note_calibration(scope);
      if (!locations.back()) continue;
      builder_.add(SelfCost{locations.back(), id}, scope.self);
      timed_.push_back({locations.back(), probes_[scope.probe].function->name, scope.durations});
      cut_short_.add(probes_[scope.probe].function->name, scope.cut_short);
      unfinished_.add(probes_[scope.probe].function->name, scope.open_at_end);
    }
    for (const MeasuredEdge& edge : thread.edges) {
      if (!locations[edge.to]) continue;
      const LocationId site = edge.from ? locations[*edge.from] : LocationId{};
      builder_.add(Arc{site, locations[edge.to], id, edge.entries}, edge.inclusive);
      builder_.add_call_site({location_of(edge.origin), locations[edge.to], id, edge.entries},
                             edge.inclusive);
      timed_calls_ += edge.entries;
    }
  }

  void add_untimed_calls(const MeterMemory& memory) {
    const auto* const groups =
        &memory.at(memory.header().untimed_calls,
                   meter::most_probes / meter::probes_per_group * sizeof(meter::Ref<uint64_t>));
    const std::vector<uint64_t> no_cost(profile_.events.size());
    for (const auto& [number, probe] : probes_) {
      meter::Ref<uint64_t> place = groups[number / meter::probes_per_group];
      place.units += number % meter::probes_per_group;
      const uint64_t calls = memory.at(place);
      if (calls == 0) continue;
      builder_.add(SelfCost{location_of(number)}, no_cost);
      builder_.add(Arc{.callee = location_of(number), .calls = calls}, no_cost);
      builder_.add_call_site({.callee = location_of(number), .calls = calls}, no_cost);
      untimed_.add(probe.function->name, calls);
    }
  }

  Naming naming() const {
    return {.afterwards = [timed = timed_](Profile& named) { add_durations(named, timed); }};
  }

  void add_notes(const MeterMemory& memory) const {
    std::vector<std::string>& notes = profile_.runs.begin()->notes;
    if (probes_.empty()) return;
    const double per_call = static_cast<double>(memory.header().probe_cost) *
                            memory.nanoseconds_per_tick() / meter::calibration_calls;
    notes.push_back(fmt::format(
        "Probed {} function{}. A probe costs about {:.0f} ns a call, {:.3f} ms in all; {} ns of "
        "each is in the call's own time and the rest in its caller's.",
        with_commas(probes_.size()), probes_.size() == 1 ? "" : "s", per_call,
        per_call * static_cast<double>(timed_calls_) / 1e6, empty_call_time_));
    cut_short_.describe(
        "Calls left by an exception, a long jump or a switch of stacks are timed up to there",
        notes);
    unfinished_.describe("Calls that never returned are timed up to the process's end", notes);
    untimed_.describe(
        "Calls counted but not timed, as a signal interrupted a probe or a table was full", notes);
  }

private:
  struct Probe {
    const ElfFile* file = nullptr;
    const PatchedFunction* function = nullptr;
  };

  // None for a region or the calibration.
  LocationId location_of(uint32_t number) {
    const auto probe = probes_.find(number);
    if (probe == probes_.end()) return {};
    const auto& [file, function] = probe->second;
    return builder_.location({builder_.module(file->path(), file->build_id()), function->entry});
  }

  LocationId location_of(const meter::CallOrigin& origin) {
    const auto site = server_.site_of(origin);
    if (!site) return {};
    return builder_.location(
        {builder_.module(site->first->path(), site->first->build_id()), site->second});
  }

  void note_calibration(const MeasuredScope& scope) {
    const auto commonest = std::ranges::max_element(scope.durations, {}, &CallDuration::calls);
    if (commonest != scope.durations.end()) empty_call_time_ = commonest->nanoseconds;
  }

  ProfileBuilder& builder_;
  Profile& profile_;
  const PatchServer& server_;
  std::map<uint32_t, Probe> probes_;
  std::vector<TimedFunction> timed_;
  uint64_t timed_calls_ = 0;
  uint64_t empty_call_time_ = 0;
  OddCalls cut_short_;
  OddCalls unfinished_;
  OddCalls untimed_;
};

}  // namespace

Naming add_probed_calls(ProfileBuilder& builder, const Measurements& measurements,
                        std::span<const ThreadId> threads, const PatchServer& server,
                        const MeterMemory& memory) {
  ProbedCallAdder adder(builder, server);
  for (size_t index = 0; index < threads.size(); ++index) {
    adder.add_thread(measurements.threads[index], threads[index]);
  }
  adder.add_untimed_calls(memory);
  adder.add_notes(memory);
  builder.profile().has_call_counts = true;
  return adder.naming();
}

}  // namespace tally
