#include "formats/perf/perf_data.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/text.h"
#include "collect/sample/recorder.h"
#include "collect/sample/stack_memory.h"
#include "formats/perf/perf_columns.h"
#include "formats/perf/perf_stream.h"
#include "profile/numbers.h"
#include "symbols/symbolize.h"

namespace tally {
namespace {

constexpr std::string_view kernel_image = "[kernel.kallsyms]";

// For a file that was cut before the events' names.
std::string name_by_number(const perf_event_attr& event) {
  static const std::map<uint32_t, std::vector<std::string_view>> names = {
      {PERF_TYPE_HARDWARE,
       {"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses"}},
      {PERF_TYPE_SOFTWARE,
       {"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
        "minor-faults", "major-faults"}}};
  const auto list = names.find(event.type);
  const uint64_t number =
      event.type == PERF_TYPE_HARDWARE ? event.config & UINT32_MAX : event.config;
  if (list != names.end() && number < list->second.size()) return std::string(list->second[number]);
  return fmt::format("event {} {:x}", event.type, event.config);
}

bool is_this_architecture(const std::string& name) {
  utsname machine{};
  return name.empty() || (uname(&machine) == 0 && name == machine.machine);
}

class PerfDataReader {
public:
  PerfDataReader(const std::string& path, std::string_view bytes, const LoadOptions& options)
      : path_(path), options_(options), header_(path, bytes) {}

  Profile read(const std::function<void()>& on_progress) {
    for_each_perf_record(
        header_, path_, [&](const PerfRecord& record) { handle(record); }, on_progress);
    if (profile_.samples.empty()) {
      fail("{}: perf recorded no samples{}", path_, header_.is_cut ? " before the file's cut" : "");
    }
    describe_run();
    Naming naming = recorder_.finish(true, &kernel_);
    if (!options_.binary.empty()) naming.binaries = {options_.binary};
    for (const std::string& warning : symbolize(profile_, naming)) options_.warn(warning);
    return std::move(profile_);
  }

private:
  struct Columns {
    std::optional<size_t> cost;  // none for an event that only tracks processes
    size_t samples = 0;
  };

  // In the form for pipes, the header is whole only when the kernel's first record comes.
  void take_header() {
    past_.binary = options_.binary;
    past_.build_ids = header_.build_ids;
    struct stat status {};
    if (stat(path_.c_str(), &status) == 0 && S_ISREG(status.st_mode)) past_.date = status.st_mtime;
    const perf_event_attr& first = header_.events[0].attributes;
    past_.has_monotonic_times = first.use_clockid != 0 && first.clockid == CLOCK_MONOTONIC;
    kernel_.build_id = past_.build_ids[std::string(kernel_image)];
    can_unwind_ = is_this_architecture(header_.architecture);
    has_header_ = true;
  }

  void add_events() {
    for (const auto& [event, name] : header_.events) {
      Columns& columns = columns_.emplace_back();
      if (event.type == PERF_TYPE_SOFTWARE && event.config == PERF_COUNT_SW_DUMMY) continue;
      const bool has_periods =
          (event.sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)) != 0 || event.freq == 0;
      columns.cost = names_.add(name.empty() ? name_by_number(event) : name, has_periods);
    }
    const size_t costs = profile_.events.size();
    all_samples_ = costs;
    profile_.events.push_back({"samples", "count", Accuracy::sampled});
    for (Columns& columns : columns_) {
      columns.samples = all_samples_;
      if (costs == 1 || !columns.cost) continue;
      std::string name = profile_.events[*columns.cost].name;
      if (!name.ends_with("_samples")) name += "_samples";
      if (!profile_.find_event(name)) profile_.events.push_back({name, "count", Accuracy::sampled});
      columns.samples = profile_.find_event(name).value_or(all_samples_);
    }
    totals_.resize(profile_.events.size());
  }

  void handle(const PerfRecord& record) {
    if (!has_header_) take_header();
    ProcessTable& processes = recorder_.processes();
    switch (record.header.type) {
      case PERF_RECORD_SAMPLE:
        return on_sample(record);
      case PERF_RECORD_MMAP:
      case PERF_RECORD_MMAP2:
        return on_mapping(record);
      case PERF_RECORD_COMM: {
        const NameRecord name = read_name_record(record);
        return name.is_exec ? processes.executed(name.task.process, name.name)
                            : processes.renamed(name.task, name.name);
      }
      case PERF_RECORD_FORK: {
        const TaskRecord fork = read_task_record(record);
        return processes.created(fork.parent, fork.task);
      }
      case PERF_RECORD_LOST:
        lost_records_ += read_lost_count(record);
        return;
      case PERF_RECORD_LOST_SAMPLES:
        lost_samples_ += read_lost_count(record);
        return;
      case PERF_RECORD_THROTTLE:
        was_throttled_ = true;
        return;
      default:
        return;
    }
  }

  void on_mapping(const PerfRecord& record) {
    const auto [process, code] = read_mapping_record(record);
    if (code.path.starts_with(kernel_image)) {
      kernel_.anchor = code.path.substr(kernel_image.size());
      kernel_.anchor_address = code.offset;
      if (!code.build_id.empty()) kernel_.build_id = code.build_id;
    } else if ((record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
               code.is_executable && code.end > code.start) {
      recorder_.processes().mapped(process, code);
    }
  }

  void on_sample(const PerfRecord& record) {
    if (columns_.empty()) add_events();
    const size_t index = header_.event_of(record);
    const perf_event_attr& event = header_.events[index].attributes;
    PerfSample raw = read_sample(record, event);
    std::vector<uint64_t> values(profile_.events.size());
    if (raw.readings.empty()) {
      add_cost(values, index, raw.period.value_or(event.freq != 0 ? 1 : event.sample_period));
    }
    // A group's leader samples for its members, by reading their counters.
    for (const CounterReading& reading : raw.readings) {
      uint64_t& last = last_readings_[{reading.id, event.inherit != 0 ? raw.task.thread : 0}];
      const uint64_t growth = reading.value - std::min(last, reading.value);
      last = reading.value;
      if (growth > 0) add_cost(values, header_.event_with_id(reading.id).value_or(index), growth);
    }
    if (values[all_samples_] == 0) return;

    if (raw.in_kernel && raw.kernel_frames.empty()) raw.kernel_frames.push_back(raw.address);
    if (raw.task.thread == 0) recorder_.processes().renamed(raw.task, "swapper");
    has_call_chains_ |= (event.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    has_branch_stacks_ |= (event.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
    const std::optional<UserStack> stack = user_stack_of(raw);
    recorder_.add({.task = raw.task,
                   .time = raw.time,
                   .state = raw.in_kernel ? Sample::State::in_kernel : Sample::State::running,
                   .user_stack = stack ? &*stack : nullptr,
                   .kernel_frames = raw.kernel_frames},
                  values);
  }

  void add_cost(std::vector<uint64_t>& values, size_t event, uint64_t cost) {
    if (event >= columns_.size()) fail("{}: an event is declared after the first sample", path_);
    const Columns& columns = columns_[event];
    if (!columns.cost) return;
    if (__builtin_add_overflow(totals_[*columns.cost], cost, &totals_[*columns.cost])) {
      fail("{}: the periods add up to more than 64 bits hold", path_);
    }
    values[*columns.cost] += cost;
    if (columns.samples != *columns.cost && columns.samples != all_samples_) {
      ++values[columns.samples];
    }
    ++values[all_samples_];
  }

  std::optional<UserStack> user_stack_of(const PerfSample& raw) {
    const AddressSpace& space = recorder_.processes().space_of(raw.task.process);
    if (raw.registers && !raw.stack.empty() && can_unwind_) {
      // In the middle of an exec or an exit the registers are those of a program that is gone.
      if (raw.in_kernel && space.find(raw.registers->pc()) == nullptr) return std::nullopt;
      CopiedStack memory(raw.registers->sp(), raw.stack);
      UserStack stack = unwind_user_stack(space, *raw.registers, memory, raw.linked_returns);
      if (stack.is_cut && memory.was_too_short()) ++short_copies_;
      return stack;
    }
    if (raw.in_kernel && !raw.user_address) return std::nullopt;
    UserStack stack;
    const auto add_frame = [&](uint64_t address) {
      const AddressSpace::Mapping* mapping = space.find(address);
      stack.frames.push_back({mapping != nullptr ? *mapping : AddressSpace::Mapping{}, address});
    };
    // With precise events the sample's own address is the exact one.
    add_frame(raw.in_kernel || raw.address == 0 ? raw.user_address.value_or(0) : raw.address);
    for (const uint64_t address : raw.linked_returns) add_frame(address - 1);
    return stack;
  }

  void describe_run() {
    Run& run = profile_.runs[run_];
    run.cpu = header_.processor;
    const auto separator = std::ranges::find(header_.command, "--");
    if (separator != header_.command.end()) {
      run.command.assign(separator + 1, header_.command.end());
    }
    if (run.command.empty()) run.command = profile_.processes.begin()->command;
    for (const TimedSample& sample : profile_.samples) {
      run.wall_time = std::max(run.wall_time, sample.time);
    }
    const size_t samples = profile_.samples.size();
    if (run.wall_time == 0) profile_.samples.clear();

    const auto note = [&](bool applies, std::string text) {
      if (applies) run.notes.push_back(std::move(text));
    };
    note(header_.is_cut,
         "the file is cut short, or perf is still writing it: this is what it holds");
    const uint64_t lost = std::max(lost_records_, lost_samples_);
    note(lost > 0, fmt::format("perf lost {} samples or other records", lost));
    note(was_throttled_, "the kernel held the rate of sampling down");
    note(!names_.note().empty(), names_.note());
    note(!has_call_chains_, "there are no callers; 'perf record --call-graph dwarf' keeps them");
    note(has_branch_stacks_, "the callers that the processor recorded (lbr) are not read");
    note(!can_unwind_, fmt::format("copied stacks of {} are not unwound", header_.architecture));
    const uint64_t cut = recorder_.summary().cut_stacks;
    note(cut > 0, fmt::format("{} of the stacks are cut{}", format_share(cut, samples),
                              short_copies_ * 2 > cut
                                  ? "; '--call-graph dwarf,65528' has perf copy more of each"
                                  : ""));
  }

  const std::string& path_;
  const LoadOptions& options_;
  PerfHeader header_;
  PastRun past_;
  PastKernel kernel_;
  Profile profile_;
  RunId run_ = profile_.runs.add({"perf"});
  Recorder recorder_{profile_, run_, past_};

  PerfColumns names_{profile_};
  std::vector<Columns> columns_;  // for each of the file's events
  size_t all_samples_ = 0;
  std::vector<uint64_t> totals_;
  std::map<std::pair<uint64_t, pid_t>, uint64_t> last_readings_;

  bool has_header_ = false;
  bool can_unwind_ = true;
  bool has_call_chains_ = false;
  bool has_branch_stacks_ = false;
  bool was_throttled_ = false;
  uint64_t short_copies_ = 0;
  uint64_t lost_records_ = 0;
  uint64_t lost_samples_ = 0;  // the same loss, as newer kernels count it
};

}  // namespace

bool is_perf_data(std::string_view bytes) {
  return bytes.starts_with("PERFILE2") || bytes.starts_with("2ELIFREP");
}

Profile read_perf_data(const std::string& path, std::string_view bytes,
                       const LoadOptions& options) {
  return PerfDataReader(path, bytes, options).read([] {});
}

Profile read_mapped_perf_data(const std::string& path, const MappedFile& file,
                              const LoadOptions& options) {
  return PerfDataReader(path, file.bytes(), options).read([&] { file.release(); });
}

}  // namespace tally
