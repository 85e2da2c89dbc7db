#include "collect/meter/measurements.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "base/text.h"
#include "collect/perf/event_choice.h"
#include "collect/perf/proc_files.h"

namespace tally {
namespace {

using meter::Ref;
using RawValues = std::vector<uint64_t>;

// Oldest first.
template <typename Record>
std::vector<Ref<Record>> linked_records(const MeterMemory& memory, Ref<Record> newest) {
  std::vector<Ref<Record>> records;
  for (; newest; newest = memory.at(newest).next) {
    if (records.size() > memory.most_records()) MeterMemory::fail_as_damaged();
    records.push_back(newest);
  }
  std::ranges::reverse(records);
  return records;
}

Process described_process(const meter::Process& record) {
  std::string_view words(record.command, std::min(record.command_size, sizeof record.command));
  if (words.ends_with('\0')) words.remove_suffix(1);
  const auto parts = split(words, '\0');
  return {.pid = record.pid, .parent_pid = record.parent_pid, .command{parts.begin(), parts.end()}};
}

// The kernel stops using the counter as its clock if it is not steady.
bool ticks_are_steady() {
  const std::string clocks =
      read_kernel_file("/sys/devices/system/clocksource/clocksource0/available_clocksource")
          .value_or(processor::clock_source_of_ticks);
  return clocks.find(processor::clock_source_of_ticks) != std::string::npos;
}

class MeasurementReader {
public:
  MeasurementReader(const MeterMemory& memory, const std::vector<EventGroup>& events)
      : memory_(memory), events_(events), tick_(memory.nanoseconds_per_tick()) {
    for (const EventGroup& group : events) kernel_groups_.push_back(kernel_groups_of(group));
  }

  // Frames that are still open end at `end_ticks`, or else at the thread's latest reading.
  MeasuredThread read(Ref<meter::Thread> ref, uint64_t end_ticks) {
    const meter::Thread& record = memory_.at(ref);
    thread_ = {described_process(memory_.at(record.process)),
               {{}, record.tid, {record.name, strnlen(record.name, sizeof record.name)}}};
    values_read_ = record.reads_all_groups ? memory_.value_count()
                                           : meter::reading_size(memory_.header().counter_count);
    scope_index_.clear();
    edge_index_.clear();
    for (const auto scope : linked_records(memory_, record.scopes)) read_scope(scope);
    for (const auto edge : linked_records(memory_, record.edges)) read_edge(edge);
    close_open_frames(ref, end_ticks);
    totals_ = raw_values(ref);
    convert_to_costs();
    return std::move(thread_);
  }

  bool lacked_groups() const { return values_read_ < memory_.value_count(); }

  std::set<std::string> scaled_events;
  std::set<std::string> unknown_events;  // in some scope

private:
  template <typename Record>
  RawValues raw_values(Ref<Record> ref) const {
    const auto values = memory_.values_of(ref);
    RawValues raw(values.size());
    std::ranges::copy(values.first(std::min(values_read_, values.size())), raw.begin());
    return raw;
  }

  static size_t index_in(const std::map<uint32_t, size_t>& indexes, uint32_t units) {
    const auto found = indexes.find(units);
    if (found == indexes.end()) MeterMemory::fail_as_damaged();
    return found->second;
  }

  uint64_t nanoseconds(uint64_t ticks) const {
    return std::llround(static_cast<double>(ticks) * tick_);
  }

  void read_scope(Ref<meter::Scope> ref) {
    const meter::Scope& record = memory_.at(ref);
    scope_index_[ref.units] = thread_.scopes.size();
    MeasuredScope& scope = thread_.scopes.emplace_back(MeasuredScope{{},
                                                                     record.probe,
                                                                     raw_values(ref),
                                                                     record.cut_short,
                                                                     record.stray_ends,
                                                                     0,
                                                                     durations(record)});
    if (record.name) scope.region_name = memory_.name_of(record);
  }

  // The longest call is known exactly, and takes the place of one in the last bucket.
  std::vector<CallDuration> durations(const meter::Scope& record) const {
    std::vector<CallDuration> rows;
    for (unsigned octave = 0; octave < meter::octave_count; ++octave) {
      if (!record.durations[octave]) continue;
      const meter::Octave& buckets = memory_.at(record.durations[octave]);
      for (unsigned index = 0; index < meter::Octave::size; ++index) {
        if (buckets.calls[index] == 0) continue;
        const uint64_t ticks = std::min(meter::Bucket{octave, index}.middle(), record.longest);
        rows.push_back({{}, nanoseconds(ticks), buckets.calls[index]});
      }
    }
    if (rows.empty()) return rows;
    if (--rows.back().calls == 0) rows.pop_back();
    rows.push_back({{}, nanoseconds(record.longest), 1});
    return rows;
  }

  void read_edge(Ref<meter::Edge> ref) {
    const meter::Edge& record = memory_.at(ref);
    edge_index_[ref.units] = thread_.edges.size();
    MeasuredEdge& edge = thread_.edges.emplace_back(
        MeasuredEdge{{}, index_in(scope_index_, record.to.units), record.entries, raw_values(ref)});
    if (record.from) edge.from = index_in(scope_index_, record.from.units);
    if (thread_.scopes[edge.to].region_name) return;
    const size_t values = memory_.value_count();
    meter::Edge& whole = memory_.at(ref, values * meter::unit + sizeof edge.origin);
    std::memcpy(static_cast<void*>(&edge.origin), meter::values_after(&whole) + values,
                sizeof edge.origin);
  }

  void close_open_frames(Ref<meter::Thread> ref, uint64_t end_ticks) {
    RawValues end = raw_values(ref);
    const uint64_t since_reading = end_ticks - std::min(end_ticks, end[meter::ticks]);
    end[meter::ticks] += since_reading;
    size_t depth = 0;
    for (auto open = memory_.at(ref).top; memory_.at(open).scope; open = memory_.at(open).below) {
      if (depth++ > memory_.most_records()) MeterMemory::fail_as_damaged();
      const meter::Frame& frame = memory_.at(open);
      const RawValues start = raw_values(open);
      MeasuredScope& scope = thread_.scopes[index_in(scope_index_, frame.scope.units)];
      if (depth == 1) scope.self[meter::ticks] += since_reading;
      if (!frame.is_inherited) ++scope.open_at_end;
      const auto since_start = [&](size_t index) {
        return end[index] - std::min(end[index], start[index]);
      };
      scope.durations.push_back({{}, nanoseconds(since_start(meter::ticks)), 1});
      if (!frame.is_outermost) continue;
      RawValues& inclusive = thread_.edges[index_in(edge_index_, frame.edge.units)].inclusive;
      for (size_t index = 0; index < end.size(); ++index) inclusive[index] += since_start(index);
    }
  }

  // A scope's own time takes up the rounding of its edges' times, so that they still add up.
  void convert_to_costs() {
    std::vector<double> own_times;
    for (MeasuredScope& scope : thread_.scopes) {
      own_times.push_back(static_cast<double>(scope.self[meter::ticks]) * tick_);
      scope.self = costs_of(scope.self);
    }
    for (MeasuredEdge& edge : thread_.edges) {
      const double time = static_cast<double>(edge.inclusive[meter::ticks]) * tick_;
      edge.inclusive = costs_of(edge.inclusive);
      const double rounding = static_cast<double>(edge.inclusive.front()) - time;
      own_times[edge.to] += rounding;
      if (edge.from) own_times[*edge.from] -= rounding;
    }
    for (size_t scope = 0; scope < own_times.size(); ++scope)
      thread_.scopes[scope].self.front() = std::llround(std::max(own_times[scope], 0.0));
  }

  std::vector<uint64_t> costs_of(const RawValues& raw) {
    std::vector<uint64_t> costs{nanoseconds(raw[meter::ticks])};
    size_t start = 0;
    for (size_t group = 0; group < events_.size(); ++group) {
      for (size_t index = 0; index < events_[group].size(); ++index) {
        const auto count_among = [&](std::span<const uint64_t> values) {
          return count_in(values.subspan(start), kernel_groups_[group], events_[group], index);
        };
        EventCount count = count_among(raw);
        // In a short scope the moment between two reads would look like a missed turn.
        if (!count_among(totals_).is_scaled()) count.time_running = count.time_enabled;
        costs.push_back(count.scaled());
        if (count.is_scaled()) scaled_events.insert(events_[group][index].name);
        if (count.is_unknown()) unknown_events.insert(events_[group][index].name);
      }
      for (const KernelGroup& part : kernel_groups_[group]) start += part.reply_words();
    }
    return costs;
  }

  const MeterMemory& memory_;
  const std::vector<EventGroup>& events_;
  std::vector<std::vector<KernelGroup>> kernel_groups_;
  double tick_;
  MeasuredThread thread_;
  std::map<uint32_t, size_t> scope_index_;
  std::map<uint32_t, size_t> edge_index_;
  size_t values_read_ = 0;  // by the thread's library
  RawValues totals_;        // of the thread
};

// Of the groups that a thread would have to read, the last changed one being `changed`.
std::optional<std::string> obstacle_in_scopes(const std::vector<EventGroup>& groups,
                                              const EventGroup& changed) {
  size_t count = 0;
  size_t largest = 0;
  for (const EventGroup& group : groups) {
    for (const KernelGroup& part : kernel_groups_of(group)) {
      ++count;
      largest = std::max(largest, part.codes.size());
    }
  }
  if (count > meter::most_groups || largest > meter::most_counters) {
    return "there is no counter left beside the other events";
  }
  return changed.size() > 1 ? obstacle_to_group(changed) : std::nullopt;
}

}  // namespace

EventChoice events_for_scopes(const std::vector<EventRecipe>& events) {
  EventChoice choice;
  for (const EventRecipe& recipe : events) {
    std::vector<EventGroup> groups = choice.groups;
    const auto home = std::ranges::find_if(
        groups, [&](const EventGroup& group) { return can_share_group(group[0], recipe); });
    EventGroup& changed = home != groups.end() ? *home : groups.emplace_back();
    changed.insert(is_slots(recipe) ? changed.begin() : changed.end(), recipe);
    if (auto obstacle = obstacle_in_scopes(groups, changed)) {
      choice.missing.push_back({recipe, std::move(*obstacle)});
    } else {
      choice.groups = std::move(groups);
    }
  }
  return choice;
}

Measurements read_measurements(const MeterMemory& memory, const std::vector<EventGroup>& events,
                               pid_t program) {
  const uint64_t end_of_run = meter::read_ticks();
  Measurements result{.event_names = {wall_time_name}};
  for (const EventGroup& group : events) {
    for (const EventRecipe& recipe : group) result.event_names.push_back(recipe.name);
  }
  MeasurementReader reader(memory, events);
  size_t without_counters = 0;
  for (const auto ref : linked_records(memory, memory.header().threads)) {
    const meter::Thread& thread = memory.at(ref);
    const meter::Process& process = memory.at(thread.process);
    const bool ended_with_run = process.end_ticks == 0 && process.pid == uint32_t(program);
    result.threads.push_back(reader.read(ref, ended_with_run ? end_of_run : process.end_ticks));
    without_counters += thread.lacks_counters || reader.lacked_groups() ? 1 : 0;
  }
  result.scaled_events = reader.scaled_events;
  const auto warn_if = [&](bool condition, std::string text) {
    if (condition) result.warnings.push_back(std::move(text));
  };
  warn_if(without_counters > 0,
          fmt::format("Events are missing from regions and probes in {} of the threads, which "
                      "could not open their counters or had them closed by the program, or have an "
                      "older library.",
                      without_counters));
  warn_if(!reader.unknown_events.empty(),
          fmt::format(
              "Some regions or calls never had a turn on the counters, so their {} are missing; "
              "ask for fewer events.",
              fmt::join(reader.unknown_events, ", ")));
  warn_if(memory.is_full(), "The memory for regions and probes filled up; later ones are missing.");
  warn_if(memory.header().lacks_addresses,
          "A process ran out of address space (see ulimit -v), so its later regions and probes are "
          "missing.");
  warn_if(!result.threads.empty() && !ticks_are_steady(),
          "This machine's time-stamp counter is not steady, so times may be off.");
  return result;
}

std::vector<ThreadId> add_measured_threads(Profile& profile, const Measurements& measurements) {
  std::map<std::pair<uint32_t, std::vector<std::string>>, ProcessId> processes;
  std::map<std::pair<ProcessId, uint32_t>, ThreadId> threads;
  std::vector<ThreadId> ids;
  for (const MeasuredThread& measured : measurements.threads) {
    ProcessId& process = processes[{measured.process.pid, measured.process.command}];
    if (!process) process = profile.processes.add(measured.process);
    ThreadId& thread = threads[{process, measured.thread.tid}];
    if (!thread) thread = profile.threads.add({process, measured.thread.tid, measured.thread.name});
    ids.push_back(thread);
  }
  return ids;
}

Event wall_time_event() { return {.name = wall_time_name, .unit = "nanoseconds"}; }

}  // namespace tally
